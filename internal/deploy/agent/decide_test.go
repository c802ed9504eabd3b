package agent

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"tend/internal/model/deploy"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/policy"
)

func TestDecide(t *testing.T) {
	release := func(run int, revision string) deploy.Release {
		return deploy.Release{Run: run, Revision: deploy.RevisionID(revision)}
	}
	one, two, three := release(1, "a"), release(2, "b"), release(3, "c")
	revert := deploy.Release{Run: 3, Revision: "a", Reverts: 2}
	here, elsewhere := source{"key", "production"}, source{"key", "staging"}
	at := func(current deploy.Release) record { return record{Current: current, Source: here} }
	trying := func(passed bool) record {
		return record{Current: two, Source: here, Trial: &trial{Previous: one, PreviousSource: here, Passed: passed}}
	}
	back := record{Current: one, Source: here, Undoes: 2}
	offer := func(admitted, passed string) deploy.Order {
		return deploy.Order{Stable: one, Trial: &deploy.Trial{Release: two, Admitted: []string{admitted}, Passed: []string{passed}}}
	}
	five, reversals := release(5, "e"), []deploy.Reversal{{Run: 3, Reverts: 2}}
	objecting := record{Current: one, Source: here, Refused: two, Overridable: "cap", Barred: true}
	excused := deploy.Release{Run: 2, Revision: "b", Overridden: []string{"cap"}}
	judging := at(two).onProbation(at(one))
	for name, c := range map[string]struct {
		record record
		order  deploy.Order
		action action
		next   record
	}{
		"a new node catches up":                {record{}, offer("other", ""), catchUp, at(one)},
		"another's wave":                       {at(one), offer("other", ""), stay, at(one)},
		"its wave":                             {at(one), offer("me", ""), try, trying(false)},
		"its wave passes":                      {trying(false), offer("me", "me"), note, trying(true)},
		"applied":                              {trying(true), deploy.Order{Stable: two}, commit, at(two)},
		"halted":                               {trying(true), deploy.Order{Stable: one}, rollBack, back},
		"missed the end of a failed wave":      {trying(false), deploy.Order{Stable: three}, rollBack, back},
		"missed the end of a passed wave":      {trying(true), deploy.Order{Stable: three}, commit, at(two)},
		"missed the halt of a later wave":      {trying(true), deploy.Order{Stable: three, Withdrawn: []int{2}}, rollBack, back},
		"refused once":                         {record{Current: one, Refused: two}, offer("me", ""), stay, record{Current: one, Refused: two}},
		"a breach waits for its override":      {objecting, offer("me", ""), stay, objecting},
		"a breach is not caught up to again":   {objecting, deploy.Order{Stable: two}, stay, objecting},
		"a refusal stands on a node that lags": {record{Refused: two}, offer("me", ""), stay, record{Refused: two}},
		"missed a rollback and a deploy":       {at(two), deploy.Order{Stable: five, Reversals: reversals}, catchUp, record{Current: five, Source: here, Undoes: 2}},
		"never had what was taken back":        {at(one), deploy.Order{Stable: five, Reversals: reversals}, catchUp, at(five)},
		"saw the rollback":                     {at(revert), deploy.Order{Stable: five, Reversals: reversals}, catchUp, at(five)},
		"a breach is overridden":               {objecting, deploy.Order{Stable: excused}, catchUp, at(excused)},
		"no commit before the policies pass":   {judging, deploy.Order{Stable: two}, stay, judging},
		"another environment's rollback":       {record{Current: two, Source: elsewhere}, deploy.Order{Stable: revert}, catchUp, at(revert)},
		"missed a rollback":                    {at(two), deploy.Order{Stable: revert}, catchUp, record{Current: revert, Source: here, Undoes: 2}},
		"an environment with nothing":          {at(two), deploy.Order{}, stay, at(two)},
		"another environment's older run":      {record{Current: two, Source: elsewhere}, deploy.Order{Stable: one}, catchUp, at(one)},
		"a restore is passed over":             {at(three), deploy.Order{Stable: one}, note, record{Current: three, Source: here, PassedOver: one}},
		"the deploy after a restore counts":    {record{Current: three, Source: here, PassedOver: one}, deploy.Order{Stable: two}, catchUp, at(two)},
	} {
		if got := decide(c.record, c.order, "me", here); got.action != c.action || !reflect.DeepEqual(got.next, c.next) {
			t.Errorf("%s: got %+v, want action %d to %+v", name, got, c.action, c.next)
		}
	}
}

func TestARefusalLastsAsLongAsItsSoftPolicy(t *testing.T) {
	limit, other := deploy.Policy{Name: "cap", Level: deploy.SoftMandatory}, deploy.Policy{Name: "other"}
	refused := deploy.Release{Run: 2, Revision: "b"}
	for name, c := range map[string]struct {
		over     string
		policies []deploy.Policy
		stands   bool
	}{
		"another is installed":   {"cap", []deploy.Policy{limit, other}, true},
		"it is removed":          {"cap", nil, false},
		"it becomes advisory":    {"cap", []deploy.Policy{{Name: "cap", Level: deploy.Advisory}}, false},
		"no policy was to blame": {"", nil, true},
	} {
		r := record{Refused: refused, Overridable: c.over, Policies: []deploy.Policy{limit}}
		if got := r.under(c.policies).refuses(refused); got != c.stands {
			t.Errorf("%s: refused is %t", name, got)
		}
	}
}

func TestAVerdictOfPoliciesThatHaveSinceChangedBarsNothing(t *testing.T) {
	stable := deploy.Release{Run: 2, Revision: "b"}
	judges := new(policy.Set)
	for policies, want := range map[*policy.Set]action{judges: stay, new(policy.Set): catchUp} {
		a := &Agent{loaded: true, judges: judges, policies: policies, record: record{Current: stable}.onProbation(record{})}
		a.inbox.news.breach = &breach{Policy: "cap", Violations: []deploy.Violation{{}}}
		if got := decide(a.nextStep().next, deploy.Order{Stable: stable}, "me", source{}); got.action != want {
			t.Errorf("the action after the rollback is %d, want %d", got.action, want)
		}
	}
}

type settlingHost struct {
	Host
	settles atomic.Int32
}

func (h *settlingHost) Settle(context.Context) { h.settles.Add(1) }

// The reporter may be busy from before a rollback until the node has tried again.
func TestASecondAttemptAtAReleaseSettlesAnew(t *testing.T) {
	var w settling
	host := &settlingHost{}
	for _, swaps := range []int{1, 1, 3} {
		w.follow(t.Context(), host, standing{release: deploy.Release{Run: 2}, loaded: true, onTrial: true, swaps: swaps})
	}
	if w.stop(); host.settles.Load() != 2 {
		t.Errorf("it has settled %d times", host.settles.Load())
	}
}

func TestAPausedChangeIsATrouble(t *testing.T) {
	r := report.New([]report.Resource{{Outcome: report.Drifted, Paused: true, Tags: []string{"db"}}, {Outcome: report.Drifted}, {Outcome: report.Kept, Paused: true}})
	r.Pauses = pause.Set{{Target: pause.Target{Tag: "web"}, By: "bob"}, {Target: pause.Target{Tag: "db"}, By: "ann", Reason: "failover"}}
	if got, _ := troublesOf(r); len(got) != 1 || !got[0].Paused || got[0].Message != "paused by ann: failover" {
		t.Errorf("got %+v", got)
	}
}

func TestARecordThatCannotBeReadIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "deployment.json")
	for text, want := range map[string]string{`{"version": 2}`: "has version 2", `{"vers`: "is damaged"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := loadRecord(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
