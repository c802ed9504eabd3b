package history

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"tend/internal/model/report"
	"tend/resource"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a state folder, with or without an open store.
type rig struct {
	testing.TB
	store  *Store
	config Config
}

// smallStore has segments of 16 KB, which is some 70 plain events.
var smallStore = Retention{Size: 256 << 10}

func newRig(tb testing.TB, retention Retention) *rig {
	r := &rig{TB: tb, config: Config{StateDir: tb.TempDir(), Node: "n1", Retention: retention, Log: slog.New(slog.DiscardHandler)}}
	tb.Cleanup(r.close)
	return r.open()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) open() *rig {
	r.close()
	r.store = Open(r.config)
	return r
}

func (r *rig) close() {
	if r.store != nil {
		r.store.Close()
		r.store = nil
	}
}

func (r *rig) folder() Folder { return Folder{r.config.StateDir} }

func (r *rig) path(name string) string { return filepath.Join(r.config.StateDir, name) }

func (r *rig) segments() []segment {
	segments, err := listSegments(r.path(folderName))
	r.must(err)
	return segments
}

func repair(name string) Event {
	return Event{Type: Resource, Resource: resource.ID{Kind: "file", Name: name}, Outcome: report.Repaired}
}

// add stores decisions, which are never folded.
func (r *rig) add(count int) {
	for i := range count {
		r.store.Append(Event{Type: Decision, Action: "noted", Subject: fmt.Sprint("subject ", i)}, nil)
	}
	r.settle()
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("gave up waiting for", what)
		}
	}
}

// settle waits for a whole round, however slow the disk.
func (r *rig) settle() {
	select {
	case <-r.store.hasten():
	case <-time.After(time.Minute):
		r.Fatal("the store does not answer")
	}
}

func (r *rig) events(query Query) []Event {
	r.Helper()
	var reader Reader = r.folder()
	if r.store != nil {
		r.settle()
		reader = r.store
	}
	if query.Limit == 0 {
		query.Limit = MostEvents
	}
	page, err := reader.Events(r.Context(), query)
	r.must(err)
	return page.Events
}

func (r *rig) newest() Event { return r.events(Query{Limit: 1})[0] }

// notes gives what the history has said of itself with an action.
func (r *rig) notes(action string) []Event {
	return slices.DeleteFunc(r.events(Query{Type: Daemon}), func(e Event) bool { return e.Action != action })
}

func (r *rig) faults() string {
	result, err := r.folder().Verify(r.Context())
	r.must(err)
	return strings.Join(result.Faults, "\n")
}

func (r *rig) expectIntact() {
	r.Helper()
	if faults := r.faults(); faults != "" {
		r.Fatal(faults)
	}
}

func (r *rig) expectIn(text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Fatalf("%q is not in %q", want, text)
	}
}

func (r *rig) warnings() string { return strings.Join(r.store.Warnings(), "\n") }

// edit changes a segment's lines.
func (r *rig) edit(s segment, change func([][]byte) [][]byte) {
	text, err := os.ReadFile(s.path())
	r.must(err)
	r.must(os.WriteFile(s.path(), bytes.Join(change(slices.Collect(bytes.Lines(text))), nil), fileMode))
}

// followed collects what a Follow gives until it has come to an event.
func followed(ctx context.Context, reader Reader, query Query, last func(Event) bool) (seqs []uint64) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_ = reader.Follow(ctx, query, func(e Event) error {
		if seqs = append(seqs, e.Seq); last(e) {
			return context.Canceled
		}
		return nil
	})
	return seqs
}

func seqsOf(events []Event) (seqs []uint64) {
	for _, e := range events {
		seqs = append(seqs, e.Seq)
	}
	return seqs
}
