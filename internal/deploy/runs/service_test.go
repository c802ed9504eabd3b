package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/resource"
)

var motd = resource.ID{Kind: "file", Name: "/etc/motd"}

// verdictOn fails a policy whose source says so.
func verdictOn(policy deploy.Policy) deploy.Verdict {
	verdict := deploy.Verdict{Policy: policy.Name, Level: policy.Level, Undecided: policy.Source == "undecided"}
	if strings.HasPrefix(policy.Source, "fail") {
		verdict.Violations = []deploy.Violation{{Resource: motd, Message: "not allowed"}}
	}
	return verdict
}

func wantError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func wantReason(t testing.TB, run deploy.Run, text string) {
	t.Helper()
	if !strings.Contains(run.Reason, text) {
		t.Errorf("run %d is %s with the reason %q, want %q", run.ID, run.State, run.Reason, text)
	}
}

func wavesOf(run deploy.Run) (text string) {
	for _, wave := range run.Waves {
		text += fmt.Sprint(wave.Nodes, wave.State, " ")
	}
	return strings.TrimSpace(text)
}

func TestARunIsPlannedOverriddenApprovedAndAppliedInWaves(t *testing.T) {
	l, ctx := newLab(t), t.Context()
	var snapshots atomic.Int32
	l.config.Snapshot = func(context.Context) error {
		if snapshots.Add(1); l.order().Trial != nil {
			t.Error("the snapshot came after the canary")
		}
		return nil
	}
	l.coordinate()
	l.follow(script{}, "a", "b", "c", "d", "e")
	l.install("advice", deploy.Advisory, "fail")
	l.install("sizes", deploy.SoftMandatory, "fail")

	id := l.submit("one", false)
	wantReason(t, l.await(id, deploy.AwaitingOverride), `the soft-mandatory policy sizes fails on a, b, c and others: file["/etc/motd"]: not allowed`)
	l.eventually("the nodes' plans cleared", func() bool { return l.count(l.store.OwnKey(deploy.PlanClass, production, "")) == 0 })
	_, err := l.Approve(ctx, id, ann)
	wantError(t, err, deploy.ErrConflict, "its state is awaiting override")
	_, err = l.Override(ctx, id, deploy.Act{By: "bob"})
	wantError(t, err, deploy.ErrInvalid, "needs a reason")
	if run, err := l.Override(ctx, id, ann); err != nil || run.State != deploy.AwaitingApproval || snapshots.Load() != 0 {
		t.Fatalf("after the override: %s, %v, %d snapshots", run.State, err, snapshots.Load())
	}
	_, err = l.Approve(ctx, id, ann)
	l.must(err)

	if got := wavesOf(l.await(id, deploy.Applied)); got != "[a]passed [b c]passed [d e]passed" || snapshots.Load() != 1 {
		t.Errorf("waves %s, after %d snapshots", got, snapshots.Load())
	}
	if got, want := string(encode(l.order())), `{"version":1,"stable":{"run":1,"revision":"one","overridden":["sizes"]}}`; got != want {
		t.Errorf("the order is %s", got)
	}
	decisions, err := l.Decisions(ctx, 3)
	l.must(err)
	for i, action := range []string{"approve", "override", "submit"} {
		if d := decisions[i]; d.Action != action || d.By != ann.By || d.Reason != ann.Reason || d.Subject != "run 1" {
			t.Errorf("decision %d is %+v", i, d)
		}
	}
	wantReason(t, l.await(l.submit("one", false), deploy.Applied), "already has this revision")
}

func TestAPolicyThatChangesWhileARunWaitsIsNotDodged(t *testing.T) {
	l := newLab(t)
	l.coordinate()
	l.follow(script{}, "a")
	l.install("sizes", deploy.SoftMandatory, "fail")
	id := l.submit("one", false)
	l.await(id, deploy.AwaitingOverride)
	_, err := l.Override(t.Context(), id, ann)
	l.must(err)
	l.install("sizes", deploy.SoftMandatory, "fail otherwise")
	l.await(id, deploy.AwaitingOverride)
	l.install("kinds", deploy.HardMandatory, "fail")
	wantReason(t, l.await(id, deploy.Errored), "the hard-mandatory policy kinds fails on a")
}

func TestAFailingCanaryIsRolledBackByAnotherCoordinator(t *testing.T) {
	l := newLab(t)
	stop := l.coordinate()
	l.roster.set("v2", fleet.Voter, true)
	l.config.Node = "v2"
	l.coordinate()
	l.follow(script{report: func(node string, report *deploy.Report) {
		if report.Revision == "bad" {
			stop()
			l.roster.set("v1", fleet.Voter, false)
			report.Troubles = []deploy.Trouble{{Resource: resource.ID{Kind: "probe", Name: "web"}, Key: "web", Probe: true, Message: "refused on " + node}}
		}
	}}, "a", "b")
	l.await(l.submit("good", true), deploy.Applied)
	run, err := l.Submit(t.Context(), production, "bad", deploy.Request{Rollout: deploy.Rollout{Timeout: fleet.Duration(time.Second)}}, true, ann)
	l.must(err)
	run = l.await(run.ID, deploy.RolledBack)
	if order := l.order(); wavesOf(run) != "[a]failed [b]waiting" || order.Trial != nil || order.Stable.Revision != "good" {
		t.Errorf("waves %s, order %s", wavesOf(run), encode(order))
	}
	wantReason(t, run, `a: probe["web"]: refused on a`)
}

func TestRollbacksJumpTheQueueAndGoFurtherBackEachTime(t *testing.T) {
	l, ctx := newLab(t), t.Context()
	l.coordinate()
	l.follow(script{}, "a", "b", "c")
	for _, revision := range []deploy.RevisionID{"one", "two", "three"} {
		l.await(l.submit(revision, true), deploy.Applied)
	}
	closed := time.Now().UTC().Add(6 * time.Hour)
	_, err := l.Configure(ctx, production, deploy.Settings{Windows: []deploy.Window{{From: closed.Format("15:04"), To: closed.Add(time.Hour).Format("15:04")}}}, ann)
	l.must(err)
	waiting := l.submit("four", false)
	for _, want := range []deploy.Release{{Revision: "two", Reverts: 3}, {Revision: "one", Reverts: 2}} {
		l.await(waiting, deploy.AwaitingApproval)
		last := l.order().Stable.Run
		_, err := l.Rollback(ctx, production, last-1, deploy.Request{}, ann)
		wantError(t, err, deploy.ErrConflict, "nothing was done")
		run, err := l.Rollback(ctx, production, last, deploy.Request{}, ann)
		l.must(err)
		run = l.await(run.ID, deploy.Applied)
		if stable := l.order().Stable; stable.Revision != want.Revision || stable.Reverts != want.Reverts || wavesOf(run) != "[a b c]passed" {
			t.Errorf("stable is %+v, by the waves %s", stable, wavesOf(run))
		}
	}
	_, err = l.Rollback(ctx, production, 0, deploy.Request{}, ann)
	wantError(t, err, deploy.ErrConflict, "no earlier revision")
	if run := l.await(waiting, deploy.AwaitingApproval); run.Previous != "one" {
		t.Errorf("the waiting run was planned against %s", run.Previous)
	}
	l.eventually("only what is needed kept", func() bool {
		l.shelf.mutex.Lock()
		defer l.shelf.mutex.Unlock()
		return slices.Equal(l.shelf.kept, []deploy.RevisionID{"one", "four"})
	})
}

func TestLargePlansAreKeptAndGrouped(t *testing.T) {
	l := newLab(t)
	l.coordinate()
	l.follow(script{plan: func(node string, revision deploy.RevisionID, plan *deploy.NodePlan) {
		if revision == "broken" && node == "b" {
			plan.Error = "no such kind"
		}
		for i := 0; node != "c" && node != "d" && i < 25_000; i += 100 {
			var diff strings.Builder
			for range 100 {
				diff.WriteString(rand.Text())
			}
			plan.Effects = append(plan.Effects, deploy.Effect{Resource: report.Resource{ID: motd, Changes: []report.Change{{Diff: diff.String()}}}})
		}
	}}, "a", "b", "c", "d", "offline")
	l.roster.set("offline", fleet.Client, false)
	id := l.submit("one", false)
	l.await(id, deploy.AwaitingApproval)
	if chunks := l.count(plansOf(id)); chunks < 2 {
		t.Errorf("the plan has %d chunks", chunks)
	}
	plan, err := l.Plan(t.Context(), id, true)
	if err != nil || len(plan.Groups) < 3 || fmt.Sprint(plan.Groups[0].Nodes) != "[c d]" || len(plan.Groups[1].Effects) != 250 {
		t.Errorf("with effects: %d groups, %v", len(plan.Groups), err)
	}
	plan, err = l.Plan(t.Context(), id, false)
	if err != nil || len(plan.Groups) != 1 || len(plan.Groups[0].Nodes)+len(plan.Silent) != 5 || plan.Groups[0].Effects != nil {
		t.Errorf("without effects: %d groups, %v", len(plan.Groups), err)
	}
	_, err = l.Discard(t.Context(), id, ann)
	l.must(err)
	wantReason(t, l.await(l.submit("broken", true), deploy.Errored), "b cannot take the revision: no such kind")
}

// forgetful loses the answer to every commit that lands.
type forgetful struct{ fleet.Store }

func (f forgetful) Commit(ctx context.Context, guards []fleet.Guard, writes ...fleet.Write) (bool, error) {
	_, err := f.Store.Commit(ctx, guards, writes...)
	return false, err
}

func TestEachRequestMakesOneRun(t *testing.T) {
	l := newLab(t)
	l.store = forgetful{l.store}
	var group sync.WaitGroup
	for i := range 9 {
		group.Go(func() {
			key := fmt.Sprint("key", i%3)
			run, err := l.Submit(t.Context(), production, "one", deploy.Request{Key: key, Commit: key}, false, ann)
			if err != nil || run.Key != key {
				t.Errorf("%s gave %+v, %v", key, run, err)
			}
		})
	}
	group.Wait()
	runs, err := l.Runs(t.Context(), production, 0)
	if err != nil || len(runs) != 3 || l.count(decisionsPrefix) != 3 || runs[0].State != deploy.Queued {
		t.Fatalf("%s, %v", encode(runs), err)
	}
	wantReason(t, runs[1], "superseded by run 3")
	wantReason(t, runs[2], "superseded by run 2")
}

func TestOldRunsAndPlansArePruned(t *testing.T) {
	l := newLab(t)
	env := environment{Version: deploy.Version, Name: production}
	var writes []fleet.Write
	for id := 1000; id < 1000+keptRuns; id++ {
		env.Ended = append(env.Ended, id)
		writes = append(writes, fleet.Write{Key: runKey(id), Value: encode(record{Version: deploy.Version, Plan: "p", Run: deploy.Run{ID: id}})})
	}
	_, err := l.store.Commit(t.Context(), nil, append(writes,
		fleet.Write{Key: environmentsPrefix + production, Value: encode(env)}, fleet.Write{Key: plansOf(1001) + "p/0000", Value: []byte("x")})...)
	l.must(err)
	for key, id := range map[string]int{"oldest": 1000, "older": 1001} {
		_, err = l.store.Commit(t.Context(), nil, fleet.Write{Key: receiptKey(production, key), Value: encode(receipt{deploy.Version, id})})
		l.must(err)
	}
	l.coordinate()
	id := l.submit("one", true)
	wantReason(t, l.await(id, deploy.Applied), "no node follows")
	l.eventually("the pruning", func() bool {
		return l.count(runsPrefix) == keptRuns && l.count(plansPrefix) == 1 && l.count(receiptsPrefix) == 1
	})
	_, err = l.Run(t.Context(), 1000)
	wantError(t, err, deploy.ErrNotFound, "no run 1000")
	_, err = l.Plan(t.Context(), 1001, false)
	wantError(t, err, deploy.ErrNotFound, "no longer kept")
	_, err = l.Plan(t.Context(), id, false)
	l.must(err)
	for key, want := range map[string]int{"oldest": id + 1, "older": 1001} {
		if run, err := l.Submit(t.Context(), production, "one", deploy.Request{Key: key}, false, ann); err != nil || run.ID != want {
			t.Errorf("the key %s gave run %d, want %d: %v", key, run.ID, want, err)
		}
	}
}

func TestWatchGivesEachStateOfARunAndOfItsNodes(t *testing.T) {
	l := newLab(t)
	l.coordinate()
	l.await(l.submit("old", true), deploy.Applied)
	l.follow(script{}, "a")
	ready, events := newBell(), make(chan deploy.Event, 100)
	t.Cleanup(spawn(t.Context(), func(ctx context.Context) { l.Watch(ctx, ready.ring, func(e deploy.Event) { events <- e }) }))
	<-ready
	l.submit("new", true)
	var states []deploy.State
	for taken := false; !taken || !slices.Contains(states, deploy.Applied); {
		if event := <-events; event.Run != nil {
			states = append(states, event.Run.State)
		} else {
			taken = taken || event.Node.Report.Revision == "new"
		}
	}
	if got := fmt.Sprint(slices.Compact(states)); got != "[queued planning policy_check rolling_out applied]" {
		t.Error(got)
	}
	l.roster.set("a", fleet.Client, false)
	if event := <-events; event.Node.Name != "a" || event.Node.Alive {
		t.Errorf("%+v", event.Node)
	}
}

func TestBadRequestsAreRefusedAndStoreNothing(t *testing.T) {
	l, ctx := newLab(t), t.Context()
	submit := func(environment string, request deploy.Request) error {
		_, err := l.Submit(ctx, environment, "one", request, true, ann)
		return err
	}
	configure := func(settings deploy.Settings) error {
		_, err := l.Configure(ctx, production, settings, ann)
		return err
	}
	rollout := func(r deploy.Rollout) error { return configure(deploy.Settings{Rollout: r}) }
	window := func(w deploy.Window) error { return configure(deploy.Settings{Windows: []deploy.Window{w}}) }
	for text, err := range map[string]error{
		`"../x" cannot name an environment`: submit("../x", deploy.Request{}),
		`"" cannot name an environment`:     submit("", deploy.Request{}),
		"the message has 2001 bytes":        submit(production, deploy.Request{Message: strings.Repeat("x", 2001)}),
		"cannot be the key":                 submit(production, deploy.Request{Key: "a b"}),
		`"0" is not the size`:               submit(production, deploy.Request{Rollout: deploy.Rollout{Waves: []string{"0"}}}),
		`"101%" is not the size`:            rollout(deploy.Rollout{Waves: []string{"1", "101%"}}),
		"not -1s":                           rollout(deploy.Rollout{Bake: new(deploy.Span(-time.Second))}),
		"not 169h0m0s":                      rollout(deploy.Rollout{Bake: new(deploy.Span(169 * time.Hour))}),
		"from 1s to 7 days, not never":      rollout(deploy.Rollout{Silence: fleet.Never}),
		`window 1: "25:00" is not a time`:   window(deploy.Window{From: "25:00", To: "02:00"}),
		"no time zone":                      window(deploy.Window{From: "01:00", To: "02:00", Zone: "Mars"}),
		"voters may differ":                 window(deploy.Window{From: "01:00", To: "02:00", Zone: "local"}),
		`"strict" is not a level`:           l.InstallPolicy(ctx, deploy.Policy{Name: "p", Level: "strict"}, ann, nil),
		`"a/b" cannot name a policy`:        l.InstallPolicy(ctx, deploy.Policy{Name: "a/b", Level: deploy.Advisory}, ann, nil),
	} {
		wantError(t, err, deploy.ErrInvalid, text)
	}
	_, err := l.Submit(ctx, production, "missing", deploy.Request{}, true, ann)
	wantError(t, err, deploy.ErrNotFound, "is not stored")
	_, err = l.Approve(ctx, 7, ann)
	wantError(t, err, deploy.ErrNotFound, "no run 7")
	wantError(t, l.RemovePolicy(ctx, "p", ann, nil), deploy.ErrNotFound, `no policy "p"`)
	if count := l.count(root); count != 0 {
		t.Errorf("%d keys were stored", count)
	}
}

func TestDecisionsAreToldOnce(t *testing.T) {
	l := newLab(t)
	told := make(chan deploy.Decision, 16)
	l.config.Tell = func(d deploy.Decision) { told <- d }
	l.config.Store = forgetful{Store: l.config.Store}
	l.Service = New(l.config)
	id := l.submit("one", true)
	l.config.Store = l.config.Store.(forgetful).Store
	l.coordinate()
	l.await(id, deploy.Applied)
	for _, want := range []string{"ann: submit and approve run 1", "coordinator: apply run 1"} {
		if d := <-told; d.By+": "+d.Action+" "+d.Subject != want {
			t.Errorf("told %+v, want %s", d, want)
		}
	}
}
