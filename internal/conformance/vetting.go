package conformance

import (
	"bytes"
	"strings"
	"sync"

	"tend/resource"
)

// vet holds a plan to the contract, and passes it on.
func (r *Resource) vet(plan resource.Plan, err error) (resource.Plan, error) {
	r.t.Helper()
	if err != nil {
		r.keepsSecrets("an error", err.Error())
	} else if len(plan.Changes) > 0 && plan.Apply == nil && plan.Step == nil && plan.Attempt == nil {
		r.t.Fatalf("the plan of %s has changes, but no Apply, Step or Attempt", r.Env.ID)
	}
	r.vetChanges(plan.Changes)
	return plan, err
}

func (r *Resource) vetChanges(changes []resource.Change) {
	r.t.Helper()
	for _, change := range changes {
		line := change.Field + change.From + change.To
		if change.Field == "" || strings.Contains(line, "\n") {
			r.t.Errorf("a change must name its field and fit on one line: %+v", change)
		}
		if change.Text != nil {
			line += change.Text.Before + change.Text.After
		}
		r.keepsSecrets("a change", line)
	}
}

func (r *Resource) keepsSecrets(where, text string) {
	r.t.Helper()
	for _, secret := range r.secrets {
		if secret = strings.TrimSpace(secret); strings.Contains(text, secret) {
			r.t.Errorf("a secret shows in %s: %s", where, text)
		} else if strings.Contains(r.Log(), secret) {
			r.t.Errorf("a secret shows in the log: %s", r.Log())
		}
	}
}

// logBuffer may be written by what a kind keeps running.
type logBuffer struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
