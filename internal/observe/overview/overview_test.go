package overview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
	"tend/internal/observe/summary"
)

// cluster is a roster of two, and a store that always has a quorum.
type cluster struct {
	fleet.Roster
	fleet.Store
}

func (cluster) Await(context.Context)              {}
func (cluster) Connected() (bool, <-chan struct{}) { return true, nil }

func (cluster) Members() ([]fleet.Member, bool) {
	return []fleet.Member{{Name: "db", Labels: map[string]string{"environment": "staging"}}, {Name: "web"}}, true
}

func newVoter(dir string) *Overview {
	o := New(Config{Roster: cluster{}, Store: cluster{}, Log: slog.New(slog.DiscardHandler)})
	o.shelf = folder(dir)
	close(o.mirror.loaded)
	return o
}

func post[T any](o *Overview, node string, take func(*posted, []byte), record T) {
	text, _ := json.Marshal(record)
	o.mirror.mu.Lock()
	defer o.mirror.mu.Unlock()
	o.mirror.change(node, func(p *posted) { take(p, text) })
}

func (o *Overview) live(node, life string) {
	post(o, node, (*posted).takeSign, fleet.SignOfLife{Life: life})
}

func (o *Overview) tell(node string, standing insight.Standing, repairs int) {
	post(o, node, (*posted).takeSummary, summary.Summary{
		Version: 1, Life: "first", Standing: standing, Trouble: "it fails", Detail: "private", Activity: summary.Activity{Repairs: repairs},
	})
}

func viewerOf(environment string, effects bool) insight.Viewer {
	return insight.Viewer{
		Sees:        func(name string) bool { return environment == "" || name == environment },
		SeesEffects: func(string) bool { return effects },
	}
}

func TestOnlyALiveNodesPresentSummaryCounts(t *testing.T) {
	o := newVoter(t.TempDir())
	expect := func(effects bool, standing insight.Standing, trouble string) {
		t.Helper()
		got, err := o.Fleet(t.Context(), viewerOf("production", effects), insight.Query{})
		if err != nil || len(got.Nodes) != 1 || got.Counts[standing] != 1 || !strings.HasSuffix(got.Nodes[0].Trouble, trouble) {
			t.Errorf("got %+v, %v; want %s with %q", got, err, standing, trouble)
		}
	}
	o.tell("web", insight.Failing, 0)
	expect(true, insight.Stale, "with the cluster")
	o.live("web", "first")
	expect(true, insight.Failing, "it fails: private")
	expect(false, insight.Failing, "it fails")
	o.live("web", "second")
	expect(true, insight.Stale, "how it stands")
	o.live("web", "first")
	post(o, "web", (*posted).takeSummary, "nonsense")
	expect(true, insight.Stale, "cannot be read")
	o.tell("web", insight.Compliant, 0)
	// A listing after an outage does not tell of what has gone meanwhile.
	o.mirror.apply(nil, true, (*posted).takeSign, nil)
	expect(true, insight.Stale, "with the cluster")
}

func TestANodeCannotPostItsOwnLabels(t *testing.T) {
	o := newVoter(t.TempDir())
	post(o, "web", (*posted).takeFacts, summary.FactSheet{Version: 1, Facts: inventory.Facts{"labels.zone": {"a"}, "cpus": {"4"}}})
	got, err := o.Fleet(t.Context(), viewerOf("", false), insight.Query{Where: []string{"cpus=4", "!labels.zone"}, Facts: []string{"labels", "cpus"}})
	if err != nil || len(got.Nodes) != 1 || fmt.Sprint(got.Nodes[0].Facts) != "map[cpus:4]" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := o.Fleet(t.Context(), viewerOf("", false), insight.Query{Where: []string{"facts.key=a*"}}); !errors.Is(err, insight.ErrVeiled) {
		t.Errorf("a viewer's question about custom facts gives %v", err)
	}
}

func TestTheTimelineHasEachMinuteOnceAndOutlastsItsVoters(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, stop := context.WithCancel(t.Context())
		voters := []*Overview{newVoter(dir), newVoter(dir)}
		for _, o := range voters {
			for _, node := range []string{"web", "db"} {
				o.tell(node, insight.Compliant, 100)
			}
			go o.record(ctx)
			// A folder has no guards, so they take turns.
			time.Sleep(time.Millisecond)
			o.live("web", "first")
			o.live("db", "first")
		}
		time.Sleep(90 * time.Second)
		for _, o := range voters {
			o.tell("web", insight.Failing, 101)
			o.tell("web", insight.Compliant, 103)
		}
		time.Sleep(100 * time.Second)
		stop()
		time.Sleep(2 * time.Minute)

		successor := newVoter(dir)
		expect := func(environment string, since time.Time, want string) {
			t.Helper()
			timeline, err := successor.Timeline(t.Context(), viewerOf(environment, false), since)
			got := fmt.Sprint(timeline.Step, " ", len(timeline.Samples))
			for _, sample := range timeline.Samples {
				if len(sample.Counts) > 0 {
					got += fmt.Sprint(" ", sample.At.Sub(began), sample.Counts, sample.Repairs)
				}
			}
			if err != nil || got != want {
				t.Errorf("got  %s, %v\nwant %s", got, err, want)
			}
		}
		expect("production", began, "60 6 0s map[compliant:1] 0 1m0s map[failing:1] 3 2m0s map[compliant:1] 0 5m0s map[stale:1] 0")
		time.Sleep(24 * time.Hour)
		expect("", began, "900 97 0s map[compliant:1 failing:1] 3 24h0m0s map[stale:2] 0")
		expect("staging", time.Time{}, "3600 169 0s map[compliant:1] 0 24h0m0s map[stale:1] 0")
	})
}
