package conformance

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"tend/resource"
)

// register is state that is no file, and the feed of its own changes.
type register struct {
	mutex     sync.Mutex
	text      string
	stuck     bool
	publisher resource.Publisher
}

func (r *register) get() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.text
}

func (r *register) set(text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.stuck {
		r.text = text
	}
	if r.publisher != nil {
		r.publisher.PublishAll()
	}
}

func (r *register) Run(ctx context.Context, publisher resource.Publisher) error {
	r.mutex.Lock()
	r.publisher = publisher
	r.mutex.Unlock()
	publisher.Ready()
	<-ctx.Done()
	return nil
}

func (r *register) String() string { return "register" }

func (r *register) kind() resource.Kind {
	return resource.Kind{
		Name: "slot", Doc: "A register.", Example: `slot "a" { text = "b" }`,
		New: func() resource.Spec { return &slot{register: r} },
	}
}

type slot struct {
	Name     string `tend:"name,name" doc:"A label."`
	Text     string `tend:"text,required" doc:"What it holds."`
	register *register
}

func (s *slot) Watches() []resource.Watch { return []resource.Watch{{Feed: s.register}} }

func (s *slot) Check(context.Context, *resource.Env) (plan resource.Plan, _ error) {
	if now := s.register.get(); now != s.Text {
		plan.Changes = []resource.Change{{Field: "text", From: now, To: s.Text}}
		plan.Apply = func(context.Context) error {
			s.register.set(s.Text)
			return nil
		}
	}
	return plan, nil
}

func TestStateNeedNotBeFiles(t *testing.T) {
	r := &register{}
	Run(t, r.kind(), Case{Name: "set", Setup: func(*testing.T) Subject {
		r.set("old")
		return Subject{
			Name: "a", Fields: Fields{"text": "new"}, Observe: r.get, Want: "new",
			Drifts: []Drift{{Name: "cleared", Do: func() { r.set("") }}},
		}
	}})
}

func TestAnApplyWithoutEffectFails(t *testing.T) {
	r := &register{stuck: true}
	_, err := Declare(t, r.kind(), "a", Fields{"text": "new"}).Converge()
	if err == nil || !strings.Contains(err.Error(), "still wrong") {
		t.Errorf("got %v", err)
	}
}

// recorder keeps the failures that a test would report.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Errorf(format string, args ...any) { r.failures += fmt.Sprintf(format, args...) }

func TestFaultyChangesAreCaught(t *testing.T) {
	for want, fields := range map[string]Fields{
		"a secret shows in a change": {"text": Secret("hunter2")},
		"fit on one line":            {"text": "two\nlines"},
	} {
		record := &recorder{TB: t}
		Declare(record, new(register).kind(), "a", fields).MustConverge()
		if !strings.Contains(record.failures, want) {
			t.Errorf("the failures are %q, want %q", record.failures, want)
		}
	}
}
