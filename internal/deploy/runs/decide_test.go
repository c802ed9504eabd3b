package runs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"tend/internal/model/deploy"
)

func TestTheCanaryIsChangedHealthyAndNoVoter(t *testing.T) {
	w := newWorld(t, "a-voter", "b-voter", "c-untouched", "d-ailing", "e-offline", "f-mute", "g")
	w.nodes["a-voter"].voter, w.nodes["b-voter"].voter, w.nodes["c-untouched"].untouched = true, true, true
	w.nodes["d-ailing"].ailing, w.nodes["e-offline"].alive, w.nodes["f-mute"].mute = true, false, true
	run := w.submit("new", true)
	w.finish(run, deploy.Applied)
	if got := wavesOf(run.Run); got != "[g]passed [b-voter a-voter]passed [d-ailing c-untouched]passed" {
		t.Error(got)
	}
	wantReason(t, run.Run, "2 of 7 nodes took no part")
}

func TestTheCanaryIsSurelyChangedIfAnyNodeIs(t *testing.T) {
	w := newWorld(t, "a-untouched", "b-unsure", "c")
	w.nodes["a-untouched"].untouched, w.nodes["b-unsure"].unsure = true, true
	for _, canary := range []string{"c", "b-unsure"} {
		run := w.submit(deploy.RevisionID("for "+canary), true)
		if w.finish(run, deploy.Applied); run.Waves[0].Nodes[0] != canary {
			t.Errorf("the waves are %s, want %s first", wavesOf(run.Run), canary)
		}
		w.nodes["c"].untouched = true
	}
}

func TestOfflineNodesDoNotSkipTheCanary(t *testing.T) {
	w := newWorld(t, "changed", "untouched")
	w.nodes["untouched"].untouched = true
	run := w.submit("new", false)
	w.until("the plan", func() bool { return run.State == deploy.AwaitingApproval })
	w.nodes["changed"].alive = false
	if err := approve(&w.env, run, deploy.Decision{}); err != nil {
		t.Fatal(err)
	}
	w.finish(run, deploy.Errored)
	wantReason(t, run.Run, "every node that the revision changes is offline")

	w.nodes["untouched"].alive = false
	run = w.submit("new", true)
	w.until("the wait", func() bool { return strings.Contains(run.Reason, "every node of the environment is offline") })
	w.nodes["changed"].alive = true
	w.finish(run, deploy.Applied)

	w.nodes["changed"].mute = true
	run = w.submit("newer", true)
	w.finish(run, deploy.Errored)
	wantReason(t, run.Run, "no node of the environment gave a plan within 2m0s")
}

func TestNodesThatComeAndGoOutsideTheirWaveDoNotFailARun(t *testing.T) {
	w := newWorld(t, "a", "b", "c", "d")
	run := w.submit("new", true)
	w.untilCanaryBakes(run)
	w.nodes["b"].alive, w.nodes["c"].alive = false, false
	w.nodes["joiner"] = &modelNode{follower: follower{alive: true}, ailing: true}
	w.until("the wait", func() bool { return run.Reason == "waiting for b, c to come back" })
	w.nodes["c"].alive = true
	if w.finish(run, deploy.Applied); wavesOf(run.Run) != "[a]passed [d]passed [c]passed" {
		t.Error(wavesOf(run.Run))
	}
}

func TestAProbeThatFailsAnywhereDuringABakeHaltsAtOnce(t *testing.T) {
	w := newWorld(t, "a", "b")
	run := w.submit("new", true)
	w.untilCanaryBakes(run)
	w.nodes["b"].report.Troubles = []deploy.Trouble{probe("peer")}
	if w.step(); run.State != deploy.RollingBack || run.Reason != `b: probe["peer"]: refused` {
		t.Errorf("%s: %s", run.State, run.Reason)
	}
}

func TestAProbeThatNewlyFailsOutsideTheRolloutHaltsIt(t *testing.T) {
	for _, bystander := range []string{"mute", "joiner"} {
		w := newWorld(t, "a", "mute")
		w.nodes["mute"].mute = true
		run := w.submit("new", true)
		w.untilCanaryBakes(run)
		w.nodes["joiner"] = &modelNode{follower: follower{alive: true, report: deploy.Report{Settled: true}}}
		w.step()
		w.nodes[bystander].ailing, w.nodes[bystander].report.Troubles = true, []deploy.Trouble{probe("old")}
		w.finish(run, deploy.RolledBack)
		wantReason(t, run.Run, bystander+`: probe["old"]: refused`)
	}
}

func TestTheBaselineWaitsForANodeThatHasJustStarted(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.nodes["b"].lag = 8
	run := w.submit("new", true)
	w.until("b to settle", func() bool { return w.nodes["b"].report.Settled })
	w.nodes["b"].ailing, w.nodes["b"].report.Troubles = true, []deploy.Trouble{probe("old")}
	w.finish(run, deploy.Applied)
}

func TestTheStableRevisionRunsAgainForANodeThatRefusesIt(t *testing.T) {
	w := newWorld(t, "a")
	w.finish(w.submit("one", true), deploy.Applied)
	w.nodes["joiner"] = &modelNode{follower: follower{alive: true, report: deploy.Report{Refusal: &deploy.Refusal{Run: 1}}}}
	run := w.submit("one", true)
	if w.finish(run, deploy.Applied); w.env.Stable.Run != run.ID || len(w.env.Lineage) != 1 || w.env.Lineage[0].Run != 1 {
		t.Errorf("the environment is %+v", w.env)
	}
}

func (w *world) pass(span time.Duration) {
	for range int(span.Seconds()) {
		w.step()
	}
}

func TestASoftPolicyThatFailsOnANodeAwaitsAnOverride(t *testing.T) {
	for level, want := range map[deploy.Level]deploy.State{deploy.SoftMandatory: deploy.Applied, deploy.HardMandatory: deploy.RolledBack} {
		w := newWorld(t, "a", "b", "c", "d")
		w.nodes["b"].objects = "late"
		run := w.submit("new", true)
		w.untilCanaryBakes(run)
		w.policies = []deploy.Policy{{Name: "late", Level: level}}
		if w.pass(time.Hour); level == deploy.SoftMandatory {
			if run.State != deploy.AwaitingOverride || w.nodes["a"].report.Run != run.ID || w.nodes["d"].report.Run != 0 {
				t.Fatalf("the run is %s", encode(run))
			}
			if err := override(&w.env, run, deploy.Decision{}); err != nil {
				t.Fatal(err)
			}
		}
		w.finish(run, want)
	}
}

func TestARolloutGoesOnOnceThePolicyThatHeldItIsRelaxed(t *testing.T) {
	for want, relaxed := range map[string][]deploy.Policy{"[]": nil, "[{late advisory undecided [] []}]": {{Name: "late", Level: deploy.Advisory}}} {
		w := newWorld(t, "a", "b")
		w.nodes["b"].objects = "late"
		run := w.submit("new", true)
		w.untilCanaryBakes(run)
		w.policies = []deploy.Policy{{Name: "late", Level: deploy.SoftMandatory}}
		w.pass(time.Hour)
		// The coordinator hears of it before the node does.
		w.policies = relaxed
		w.pass(5 * time.Second)
		w.nodes["b"].objects = ""
		if w.finish(run, deploy.Applied); fmt.Sprint(run.Policies) != want {
			t.Errorf("got the policies %v, want %s", run.Policies, want)
		}
	}
}

func TestAWaitForAWindowSaysWhenThatOpens(t *testing.T) {
	w := newWorld(t, "a")
	w.env.Settings.Windows = []deploy.Window{{Days: []string{"sun"}, From: "01:00", To: "02:00"}, {Days: []string{"fri"}, From: "22:00", To: "04:00", Zone: "Europe/Oslo"}}
	run := w.submit("new", true)
	if w.pass(time.Minute); run.Reason != "waiting for a maintenance window, which opens at 2030-01-11 21:00 UTC" {
		t.Errorf("the run is %s", encode(run))
	}
}

func TestAPauseHoldsARolloutForAsLongAsItLasts(t *testing.T) {
	w := newWorld(t, "a", "b", "c")
	w.nodes["a"].paused = "paused by ann"
	w.step()
	run := w.submit("new", true)
	w.untilCanaryBakes(run)
	w.nodes["b"].paused = "paused by bob"
	for _, c := range []struct{ node, waves string }{{"b", "[b]baking [c a]waiting"}, {"a", "[b]passed [c]passed [a]waiting"}} {
		if w.pass(time.Hour); wavesOf(run.Run) != c.waves {
			t.Fatalf("the waves are %s, want %s", wavesOf(run.Run), c.waves)
		}
		wantReason(t, run.Run, "waiting for a pause to end: "+c.node+": paused by")
		w.nodes[c.node].paused = ""
	}
	w.finish(run, deploy.Applied)

	run = w.submit("newer", true)
	w.untilCanaryBakes(run)
	w.nodes["a"].paused = "paused by ann"
	if err := discard(&w.env, run, deploy.Decision{}); err != nil {
		t.Fatal(err)
	}
	w.finish(run, deploy.RolledBack)
	wantReason(t, run.Run, "a pause keeps a from undoing")
}

func TestARollbackIsAwaitedWithALimit(t *testing.T) {
	w := newWorld(t, "a")
	w.finish(w.submit("old", true), deploy.Applied)
	run := w.submit("new", true)
	w.untilCanaryBakes(run)
	w.nodes["a"].lag = 1 << 30
	if err := discard(&w.env, run, deploy.Decision{By: "ann", Reason: "wrong branch"}); err != nil {
		t.Fatal(err)
	}
	w.finish(run, deploy.RolledBack)
	wantReason(t, run.Run, "discarded by ann: wrong branch; a had not finished rolling back after 10m0s")
	if got := orderOf(w.env, nil).Withdrawn; len(got) != 1 || got[0] != run.ID {
		t.Errorf("the nodes are told that the runs %v were withdrawn", got)
	}
}

func TestWindowsConfineWavesButNotARollback(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.env.Settings.Windows = []deploy.Window{{From: "14:00", To: "14:00:20", Zone: "Europe/Berlin"}, {From: "13:10", To: "13:10:20"}}
	w.fateOf = func(revision deploy.RevisionID, node string) fate {
		return map[bool]fate{true: breaksProbe}[revision == "new" && node == "b"]
	}
	run := w.submit("new", true)
	w.finish(run, deploy.RolledBack)
	for i, minute := range []int{0, 10} {
		if began := run.Waves[i].StartedAt; began.Sub(time.Date(2030, 1, 7, 13, minute, 0, 0, time.UTC)).Truncate(2*time.Second) != 0 {
			t.Errorf("wave %d began at %s", i, began)
		}
	}
	if took := run.EndedAt.Sub(run.Waves[1].StartedAt); took > time.Minute {
		t.Errorf("the rollback ended after %s", took)
	}
}

func TestAFailedSnapshotStopsADeployButNotARollback(t *testing.T) {
	w := newWorld(t, "a")
	w.finish(w.submit("one", true), deploy.Applied)
	w.finish(w.submit("two", true), deploy.Applied)
	w.snapshot.err = errors.New("disk full")
	run := w.submit("three", true)
	w.finish(run, deploy.Errored)
	wantReason(t, run.Run, "disk full")
	w.runs[4] = &record{Run: deploy.Run{ID: 4, State: deploy.Queued}, Progress: progress{Preapproved: true}}
	if err := revert(&w.env, nil, w.runs[4]); err != nil {
		t.Fatal(err)
	}
	w.finish(w.runs[4], deploy.Applied)
}

func TestAnOverrideIsWithdrawnFromTheNodesWhenItsPolicyChanges(t *testing.T) {
	w := newWorld(t, "a")
	w.policies = []deploy.Policy{{Name: "sizes", Level: deploy.SoftMandatory, Source: "undecided"}}
	run := w.submit("new", false)
	w.until("the plan", func() bool { return run.State == deploy.AwaitingApproval })
	if err := errors.Join(override(&w.env, run, deploy.Decision{}), approve(&w.env, run, deploy.Decision{})); err != nil {
		t.Fatal(err)
	}
	w.untilCanaryBakes(run)
	for _, want := range []string{"[sizes]", "[]"} {
		if got := fmt.Sprint(orderOf(w.env, run).Trial.Overridden); got != want {
			t.Errorf("the nodes may break %s, want %s", got, want)
		}
		w.policies[0].Source = "stricter"
		w.step()
	}
}

func TestAPlanUnderOtherPoliciesOrOfAnotherRunDoesNotCount(t *testing.T) {
	w := newWorld(t, "a")
	w.policies = []deploy.Policy{{Name: "kinds", Level: deploy.HardMandatory, Source: "fail"}}
	run := w.submit("new", true)
	w.step()
	for _, stale := range []deploy.NodePlan{{Run: run.ID}, {Run: run.ID + 1, Policies: w.view().policies.all}} {
		seen := w.view()
		if seen.plans["a"] = &stale; decide(seen).run.State != deploy.Planning {
			t.Errorf("%+v was accepted", stale)
		}
	}
}

func TestAPlanOnlyRunAdmitsNobody(t *testing.T) {
	w := newWorld(t, "a")
	run := w.submit("new", true)
	run.PlanOnly = true
	if w.finish(run, deploy.Discarded); run.begun() || w.env.Stable.Revision != "" {
		t.Errorf("%+v", run)
	}
}

func TestAThousandAilingNodesFitInOneCommit(t *testing.T) {
	w := newWorld(t)
	var troubles []deploy.Trouble
	for i := range deploy.MostTroubles {
		troubles = append(troubles, probe(fmt.Sprint(i)))
	}
	for i := range 1000 {
		w.nodes[fmt.Sprintf("%063d", i)] = &modelNode{follower: follower{alive: true}}
	}
	w.env.Settings.Rollout.Bake = new(deploy.Span)
	steps, largest := 0, 0
	w.observe = func(before, after *record) {
		size := 0
		for _, write := range (ledger{active: before}).writes(w.env, after) {
			size += len(write.Value)
		}
		steps, largest = steps+1, max(largest, size)
	}
	run := w.submit("new", true)
	w.until("the end", func() bool {
		for _, node := range w.nodes {
			node.report.Troubles = map[bool][]deploy.Trouble{false: troubles}[run.begun()]
		}
		return run.State.Ended()
	})
	if run.State != deploy.Applied || len(run.Waves) != 10 || steps > 25 || largest > 900<<10 {
		t.Errorf("%s in %d waves and %d commits, of up to %d bytes", run.State, len(run.Waves), steps, largest)
	}
}

func TestNeitherAnOutageNorAFreezeCountsAsWatchedTime(t *testing.T) {
	var watch stopwatch
	now := time.Now()
	watch.read(now)
	watch.read(now.Add(time.Second))
	watch.pause()
	if watched := watch.read(now.Add(time.Hour)); watched != time.Second {
		t.Errorf("after an outage: %s", watched)
	}
	if watched := watch.read(now.Add(2 * time.Hour)); watched != time.Second+2*tick {
		t.Errorf("after a freeze: %s", watched)
	}
}

func TestWhatNodesWriteIsBounded(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	reader := planReader{run: 1, identity: identity, known: map[[sha256.Size]byte]*deploy.NodePlan{}}
	read := func(plan deploy.NodePlan) *deploy.NodePlan {
		sealed, err := deploy.SealPlan(plan, identity.Recipient().String())
		if err != nil {
			t.Fatal(err)
		}
		return reader.read(sealed)
	}
	if plan := reader.read([]byte("junk")); plan != nil {
		t.Errorf("junk gave %+v", plan)
	}
	if plan := read(deploy.NodePlan{Version: 9}); plan.Run != 1 || !strings.Contains(plan.Error, "it has version 9") {
		t.Errorf("a later version gave %+v", plan)
	}
	large := deploy.NodePlan{Version: deploy.Version, Edits: []deploy.Edit{{ID: motd}}, Effects: make([]deploy.Effect, 2)}
	large.Effects[1].Error = strings.Repeat("x", 9<<20)
	if plan := read(large); len(plan.Effects) != 1 || plan.OmittedEffects != 1 || plan.Omitted != 0 {
		t.Errorf("a plan that is too large has %d effects, and omits %d", len(plan.Effects), plan.OmittedEffects)
	}
	reader.size, large.Effects = planBudget, large.Effects[:1]
	if plan := read(large); len(plan.Effects) != 0 || len(plan.Edits) != 1 || plan.OmittedEffects != 1 {
		t.Errorf("past the budget: %+v", plan)
	}

	noisy := deploy.Report{Version: deploy.Version, Troubles: make([]deploy.Trouble, 1000)}
	noisy.Troubles[0].Message = strings.Repeat("é", 1000)
	if report := readReport(encode(noisy)); len(report.Troubles) != deploy.MostTroubles || len(report.Troubles[0].Message) > 2*mostMessage {
		t.Errorf("%d troubles were kept", len(report.Troubles))
	}
	if report := readReport([]byte(`{"settled":true`)); report.Settled || len(report.Troubles) != 1 {
		t.Errorf("junk gave %+v", report)
	}
}
