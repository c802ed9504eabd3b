package summary

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/insight"
	"tend/resource"
)

func entry(name string, outcome report.Outcome) report.Resource {
	return report.Resource{ID: resource.ID{Kind: "file", Name: name}, Outcome: outcome}
}

func glanceOf(resources ...report.Resource) Glance {
	r := report.New(resources)
	r.Converged = r.Summary.Failed+r.Summary.Pending == 0
	return Glance{Report: r}
}

func TestTheWorstFindingSetsTheStanding(t *testing.T) {
	g := glanceOf(entry("a", report.Repaired))
	for _, step := range []struct {
		worsen   func()
		standing insight.Standing
		trouble  string
	}{
		{func() {}, insight.Compliant, ""},
		{func() { g.Dormant = true }, insight.Unmanaged, "deployed to it"},
		{func() { g.Deploying = true }, insight.Converging, "revision"},
		{func() { g.Pauses = pause.Set{{By: "root", Reason: "disk\nmore"}} }, insight.Paused, "paused by root: disk"},
		{func() { g.Resources[0].Flapping = true }, insight.Drifted, "keeps changing back"},
		{func() { g.Resources = append(g.Resources, entry("b", report.Blocked)) }, insight.Failing, "is blocked"},
		{func() { g.Holds = []report.Hold{{}} }, insight.Failing, "is held"},
		{func() { g.HeldBack = 2 }, insight.Failing, "confirmation"},
		{func() { g.Resources = append(g.Resources, entry("c", report.Failed)) }, insight.Failing, "fails"},
	} {
		step.worsen()
		if s := of(g); s.Standing != step.standing || !strings.HasSuffix(s.Trouble, step.trouble) || s.Counts.Kept != 1 {
			t.Errorf("got %+v, want %s with %q", s, step.standing, step.trouble)
		}
	}
}

func TestParseBelievesOnlyASoundSummary(t *testing.T) {
	for text, words := range map[string]string{
		`{"version": 2, "standing": 7}`:          "newer",
		`{"standing": "compliant"}`:              "cannot be read",
		`[]`:                                     "cannot be read",
		`{"version": 1, "standing": "splendid"}`: "cannot be read",
		`{"version": 1, "standing": "compliant", "repairs": -1}`:                                     "cannot be read",
		`{"version": 1, "standing": "compliant", "since": "2026-01-01T00:00:00+24:00"}`:              "cannot be read",
		`{"version": 1, "standing": "failing", "trouble": "` + strings.Repeat("x", MostBytes) + `"}`: "cannot be read",
	} {
		if s, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), words) || s != (Summary{}) {
			t.Errorf("%.80s gives %+v, %v", text, s, err)
		}
	}
	if s, err := Parse([]byte(`{"version": 1, "standing": "failing", "trouble": "one\ntwo"}`)); err != nil || s.Trouble != "one" {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestRepairsNeedNoLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tracker Tracker
		var looks atomic.Int32
		var state atomic.Pointer[Glance]
		var told atomic.Pointer[Summary]
		state.Store(new(glanceOf(entry("a", report.Kept))))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		source := Source{Look: func() Glance { looks.Add(1); return *state.Load() }, Reach: context.Context.Err}
		go tracker.Run(ctx, source, func(s Summary) { told.Store(&s) })
		time.Sleep(time.Second)
		for range 1000 {
			tracker.Note(new(entry("a", report.Repaired)))
			time.Sleep(50 * time.Millisecond)
		}
		time.Sleep(time.Hour)
		if s := told.Load(); looks.Load() != 1 || s.Repairs != 1000 || s.Standing != insight.Compliant {
			t.Errorf("after %d looks: %+v", looks.Load(), s)
		}

		state.Store(new(glanceOf(entry("a", report.Failed))))
		tracker.Note(new(entry("a", report.Failed)))
		if time.Sleep(time.Second); told.Load().Standing != insight.Failing {
			t.Errorf("after a failure: %+v", told.Load())
		}
		// Not every recovery comes with an event.
		state.Store(new(glanceOf()))
		if time.Sleep(longestPoll + time.Second); told.Load().Standing != insight.Compliant {
			t.Errorf("after a recovery: %+v", told.Load())
		}
	})
}

func TestAFlappingNodeWritesLittleAndIsNeverShownBetterThanItIs(t *testing.T) {
	pace, now, writes := newPace(), time.Now(), 0
	var posted Summary
	for tick := range 36000 {
		fresh := Summary{Standing: []insight.Standing{insight.Compliant, insight.Failing}[tick%2], Activity: Activity{Repairs: tick}}
		if now = now.Add(100 * time.Millisecond); pace.delay(now, posted, fresh) == 0 {
			posted = fresh
			writes++
		}
		if fresh.Standing.Compare(posted.Standing) < 0 {
			t.Fatalf("it is %s, and shown as %s", fresh.Standing, posted.Standing)
		}
	}
	if writes < 200 || writes > 330 {
		t.Errorf("%d writes in an hour", writes)
	}
}

func TestAHungEngineIsFailingUntilItAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tracker Tracker
		var told atomic.Pointer[Summary]
		freed := make(chan struct{})
		go tracker.Run(t.Context(), Source{
			Look: func() Glance { return glanceOf(entry("a", report.Kept)) },
			Reach: func(ctx context.Context) error {
				select {
				case <-freed:
				case <-ctx.Done():
				}
				return ctx.Err()
			},
		}, func(s Summary) { told.Store(&s) })
		if time.Sleep(2*enginePatience - time.Second); told.Load().Standing != insight.Compliant {
			t.Errorf("an engine that is only slow gives %+v", told.Load())
		}
		if time.Sleep(time.Hour); told.Load().Standing != insight.Failing || !told.Load().isSound() {
			t.Errorf("a hung engine gives %+v", told.Load())
		}
		close(freed)
		if synctest.Wait(); told.Load().Standing != insight.Compliant {
			t.Errorf("after it has answered: %+v", told.Load())
		}
	})
}
