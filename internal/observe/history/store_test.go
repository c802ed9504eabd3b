package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"tend/internal/model/diag"
	"tend/internal/model/report"
)

func TestAnEventComesBackAsItWent(t *testing.T) {
	t.Parallel()
	r := newRig(t, Retention{})
	want := repair("/a\n\"<b>\",\"hash\":\"")
	want.Time, want.Cause, want.Writer = time.Unix(1800000000, 5).UTC(), "drift", &Writer{Known: true, PID: 7, UID: new(0)}
	want.Changes = []report.Change{{Field: "content", From: "1 B", To: "2 B", Diff: "-\x00\n+é\n"}}
	r.store.Append(want, func(e *Event) { e.Source = &diag.Position{File: "main.tend", Line: 3} })
	got := r.open().newest()
	want.Seq, want.Node, want.Source, want.Hash = 1, "n1", &diag.Position{File: "main.tend", Line: 3}, got.Hash
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if result, err := r.store.Verify(t.Context()); err != nil || result.Head != got.Hash || result.Events != 1 || len(result.Faults) > 0 {
		t.Errorf("%+v, %v", result, err)
	}
}

func (q Query) excludes(e Event) bool {
	return q.Kind != "" && e.Resource.Kind != q.Kind || q.Name != "" && e.Resource.Name != q.Name || q.Type != "" && e.Type != q.Type ||
		q.Outcome != "" && e.Outcome != q.Outcome || e.Time.Before(q.Since) || !q.Until.IsZero() && !e.Time.Before(q.Until) ||
		q.After != nil && e.Seq <= *q.After || q.Before != 0 && e.Seq >= q.Before
}

func TestQueriesAgreeWithAPlainSearch(t *testing.T) {
	t.Parallel()
	r, random, start := newRig(t, Retention{Size: 8 << 20}), rand.New(rand.NewPCG(1, 2)), time.Now()
	outcomes := []report.Outcome{"", report.Repaired, report.Failed, report.Drifted}
	moment := func() time.Time { return start.Add(time.Duration(random.IntN(20_000)) * time.Millisecond) }
	var all []Event
	for i := range 600 {
		event := repair(fmt.Sprint("/f", random.IntN(20)))
		event.Seq, event.Time, event.Outcome = uint64(i+1), moment(), outcomes[1+random.IntN(3)]
		if i%3 == 0 {
			event = Event{Seq: event.Seq, Time: event.Time, Type: Decision, Reason: strings.Repeat("x", 6000)}
		}
		if all = append(all, event); i%100 == 99 {
			r.open()
		}
		r.store.Append(event, nil)
	}
	r.settle()
	if len(r.segments()) < 3 {
		t.Fatal("too few segments for this to prove much")
	}
	for i := range 150 {
		q := Query{Outcome: outcomes[random.IntN(4)], Limit: 1 + random.IntN(40)}
		for _, narrow := range []func(){
			func() { q.Kind = "file" }, func() { q.Name = fmt.Sprint("/f", random.IntN(22)) }, func() { q.Type = Resource },
			func() { q.Since = moment() }, func() { q.Until = moment() },
			func() { q.After = new(random.Uint64N(620)) }, func() { q.Before = random.Uint64N(620) },
		} {
			if random.IntN(3) == 0 {
				narrow()
			}
		}
		want := slices.DeleteFunc(slices.Clone(all), q.excludes)
		more := len(want) > q.Limit
		if more && q.After != nil {
			want = want[:q.Limit]
		} else if more {
			want = want[len(want)-q.Limit:]
		}
		page, err := []Reader{r.store, r.folder()}[i%2].Events(t.Context(), q)
		if err != nil || page.More != more || !slices.Equal(seqsOf(page.Events), seqsOf(want)) {
			t.Fatalf("%+v: got %v, %v, %v; want %v, %v", q, seqsOf(page.Events), page.More, err, seqsOf(want), more)
		}
	}
}

func TestFollowGivesEachEventOnceInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallStore)
	r.add(150)
	results := make(chan []uint64)
	for _, reader := range []Reader{r.store, r.folder()} {
		go func() {
			results <- followed(t.Context(), reader, Query{After: new(uint64(10))}, func(e Event) bool { return e.Seq == 400 })
		}()
	}
	for range 10 {
		r.add(25)
	}
	want := seqsOf(r.events(Query{After: new(uint64(10))}))
	for range 2 {
		if got := <-results; !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	}
}

func TestACursorFromAReplacedHistoryStartsOver(t *testing.T) {
	t.Parallel()
	r := newRig(t, Retention{})
	r.add(2)
	if got := followed(t.Context(), r.store, Query{After: new(uint64(900))}, func(e Event) bool { return e.Seq == 2 }); !slices.Equal(got, []uint64{1, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestIndexesAreMadeAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallStore)
	r.add(300)
	r.close()
	segments := r.segments()
	r.must(os.Remove(segments[0].indexPath()))
	r.must(os.Truncate(segments[1].indexPath(), 100))
	r.must(os.WriteFile(segments[len(segments)-1].indexPath(), []byte("tendidx1 and rubbish"), fileMode))
	if got := len(r.events(Query{})); got != 300 {
		t.Errorf("the folder gives %d events", got)
	}
	if _, err := os.Stat(segments[0].indexPath()); err == nil {
		t.Error("a reader of the folder wrote to it")
	}
	if got := len(r.open().events(Query{})); got != 300 || r.warnings() != "" {
		t.Errorf("the store gives %d events, and warns: %s", got, r.warnings())
	}
	_, err := os.Stat(segments[0].indexPath())
	r.must(err)
	r.expectIntact()
}

func TestPruningBySizeKeepsTheChain(t *testing.T) {
	t.Parallel()
	r := newRig(t, smallStore)
	for range 8 {
		r.add(400)
		var total int64
		entries, _ := os.ReadDir(r.path(folderName))
		for _, entry := range entries {
			info, _ := entry.Info()
			total += info.Size()
		}
		if total > smallStore.Size {
			t.Fatalf("it takes %d bytes", total)
		}
	}
	r.expectIntact()
	if oldest := r.events(Query{After: new(uint64(0)), Limit: 1})[0]; oldest.Seq < 2000 || oldest.Seq > 2600 {
		t.Errorf("the oldest is %d", oldest.Seq)
	}
	r.must(r.segments()[0].remove())
	r.expectIn(r.faults(), "no pruning accounts for that")
}

func TestPruningByAge(t *testing.T) {
	t.Parallel()
	r := newRig(t, Retention{Age: 100 * day})
	for _, age := range []time.Duration{300 * day, 150 * day, 90 * day, 0} {
		r.store.Append(Event{Type: Decision, Time: time.Now().Add(-age)}, nil)
		r.settle()
	}
	if got := len(r.events(Query{})); got != 4 {
		t.Fatalf("a daemon pruned at once, when its clock may be wrong: %d are left", got)
	}
	// A single pass has no retention of its own.
	r.config.Retention, r.config.Brief = Retention{}, true
	if got := seqsOf(r.open().events(Query{Type: Decision})); !slices.Equal(got, []uint64{3, 4}) {
		t.Errorf("%v are left", got)
	}
	r.expectIntact()
}

func TestAStormDoesNotPushOldEvidenceOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, Retention{Size: 1 << 20})
	r.store.Append(repair("/old"), nil)
	flap := repair("/flapping")
	flap.Changes = []report.Change{{Field: "content", Diff: strings.Repeat("+a line\n", 2000)}}
	for range 1000 {
		r.store.Append(flap, nil)
	}
	r.store.Append(repair("/other"), nil)
	r.settle()
	r.expectIn(r.warnings(), "grows too fast")
	r.close()
	told := 0
	for _, e := range r.events(Query{Name: "/flapping"}) {
		told += max(e.Count, 1)
	}
	if told != 1000 || len(r.events(Query{Name: "/old"})) != 1 || len(r.events(Query{Name: "/other"})) != 1 {
		t.Errorf("%d flaps are told, in %v", told, seqsOf(r.events(Query{})))
	}
}

func TestAHugeEventIsAbridged(t *testing.T) {
	t.Parallel()
	r, huge := newRig(t, Retention{}), repair("/tree")
	for range 50 {
		huge.Changes = append(huge.Changes, report.Change{Field: "content", Diff: strings.Repeat("+é\n", 10_000)})
	}
	r.store.Append(huge, nil)
	got := r.newest()
	if !got.Abridged || len(got.Changes) != 50 || got.weight() > roomUsual+2*eventOverhead || got.Changes[0] != huge.Changes[0] || huge.Changes[49].Diff == "" {
		t.Errorf("it weighs %d, with %d changes", got.weight(), len(got.Changes))
	}
}

func TestAppendNeverWaitsAndCountsWhatIsLost(t *testing.T) {
	t.Parallel()
	r, stuck, held := newRig(t, Retention{}), make(chan struct{}), make(chan struct{})
	r.store.Append(repair("/first"), func(*Event) {
		close(held)
		<-stuck
	})
	<-held
	// This leaves room for a few small events.
	r.store.mu.Lock()
	r.store.weight += mostQueued - mostQueued/16 - 2000
	r.store.mu.Unlock()
	for range 100 {
		r.store.Append(repair("/more"), nil)
	}
	r.store.Append(Event{Type: Decision}, nil)
	close(stuck)
	stored, lost := len(r.events(Query{Name: "/more"})), r.notes(actionLost)
	if len(lost) != 1 || stored == 0 || stored+lost[0].Count != 100 || len(r.events(Query{Type: Decision})) != 1 {
		t.Errorf("%d are stored, and lost: %+v", stored, lost)
	}
}
