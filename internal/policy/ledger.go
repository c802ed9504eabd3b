package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"tend/internal/host/durable"
	"tend/internal/model/value"
)

const (
	ledgerName    = "policy-ledger.json"
	ledgerVersion = 1
)

// ledger remembers across restarts which specs had room under the rules on
// all resources together, so that one that was refused cannot take another's place.
type ledger struct {
	// path is empty if nothing is remembered.
	path string
	// awaited has the marks of the specs that were allowed and have not come back, and barred of those that were refused.
	recalled, awaited, barred map[string]bool
	saved                     []byte
	stale                     bool
}

// ledgerFile lists specs by their marks.
type ledgerFile struct {
	Version int      `json:"version"`
	Allowed []string `json:"allowed"`
	Refused []string `json:"refused"`
}

// openLedger takes a file that is missing or damaged for an empty one. The rules still hold; only the order of admission is lost.
func openLedger(dir string) *ledger {
	l := &ledger{recalled: map[string]bool{}, awaited: map[string]bool{}, barred: map[string]bool{}}
	if dir == "" {
		return l
	}
	l.path = filepath.Join(dir, ledgerName)
	var file ledgerFile
	if l.saved, _ = durable.Read(l.path); json.Unmarshal(l.saved, &file) != nil || file.Version != ledgerVersion {
		return l
	}
	for _, mark := range file.Allowed {
		l.recalled[mark], l.awaited[mark] = true, true
	}
	for _, mark := range file.Refused {
		l.barred[mark] = true
	}
	return l
}

// allowed reports whether a spec was enforced when the ledger was saved.
func (l *ledger) allowed(v *version) bool {
	if len(l.recalled) == 0 {
		return false
	}
	delete(l.awaited, v.marked())
	return l.recalled[v.marked()]
}

func (l *ledger) bars(v *version) bool { return len(l.barred) > 0 && l.barred[v.marked()] }

// release ends the bar on what was refused, once nothing that had its room can still be on its way. It reports whether it did.
func (l *ledger) release(waiting bool) bool {
	if len(l.barred) == 0 || waiting && len(l.awaited) > 0 {
		return false
	}
	clear(l.barred)
	return true
}

// marked identifies a spec by all of it that a policy can see.
func (v *version) marked() string {
	if v.mark == "" {
		sum := sha256.New()
		for _, part := range [...]value.Value{value.Str(v.ID.Kind), value.Str(v.ID.Name), v.Fields, v.Common} {
			writeMark(sum, part)
		}
		v.mark = fmt.Sprintf("%x", sum.Sum(nil)[:12])
	}
	return v.mark
}

func writeMark(sum io.Writer, v value.Value) {
	text, scalar := v.Text()
	if scalar && v.IsSecret() {
		text = ""
	}
	_, _ = fmt.Fprintf(sum, "%d %d %d %s", v.Kind(), v.Len(), len(text), text) // A hash takes all that it is given.
	for key, item := range v.All() {
		writeMark(sum, key)
		writeMark(sum, item)
	}
}

func (w *warden) saveLedger() error {
	l := w.ledger
	if l.path == "" || !l.stale {
		return nil
	}
	file := ledgerFile{Version: ledgerVersion}
	for _, e := range w.entries {
		if e.enforced != nil && (w.errors != nil || w.counts(e.enforced)) {
			file.Allowed = append(file.Allowed, e.enforced.marked())
		}
	}
	for e := range w.unseated {
		file.Refused = append(file.Refused, e.wanted.marked())
	}
	slices.Sort(file.Allowed)
	slices.Sort(file.Refused)
	text, err := json.Marshal(file)
	if err == nil && !bytes.Equal(text, l.saved) {
		err = errors.Join(durable.MakeFolder(filepath.Dir(l.path)), durable.Write(l.path, text, 0o600))
	}
	if err != nil {
		return fmt.Errorf("cannot record what the policies allow: %w", err)
	}
	l.saved, l.stale = text, false
	return nil
}
