package runs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tend/internal/model/deploy"
)

func randomWorld(t testing.TB, random *rand.Rand) *world {
	w := newWorld(t)
	for i := range 2 + random.IntN(7) {
		w.nodes[fmt.Sprint("n", i)] = &modelNode{
			follower: follower{alive: i < 2 || random.IntN(5) > 0, voter: random.IntN(3) == 0},
			ailing:   random.IntN(4) == 0, untouched: random.IntN(4) == 0, lag: random.IntN(4),
		}
	}
	w.hurry()
	w.env.Settings.Rollout.Waves = [][]string{nil, {"1"}, {"1", "50%"}}[random.IntN(3)]
	w.env.Settings.Rollout.Bake = new(deploy.Span(time.Duration(random.IntN(3)) * 4 * time.Second))
	w.step()
	return w
}

// auditor keeps its own account of what people have allowed, and holds each step of the coordinator to it.
type auditor struct {
	*world
	approved   map[int]bool
	overridden map[string]bool
	// calmSince is when each run's latest wave began to bake.
	calmSince map[int]int
}

func overrideOf(run int, policy deploy.Policy) string {
	return fmt.Sprint(run, policy.Name, policy.Source)
}

func (a *auditor) check(before, after *record) {
	started, was := after.started(), before.started()
	if len(started) > len(was) {
		a.checkAdmission(after, started)
	}
	for i, wave := range was {
		if wave.State == converging && started[i].State != converging {
			a.calmSince[after.ID] = a.seconds
		}
		if wave.State != passed && started[i].State == passed {
			a.checkPass(after, started)
		}
	}
	if after.State == deploy.RolledBack {
		for name, node := range a.nodes {
			if node.alive && node.report.Run == after.ID {
				a.Fatalf("run %d is rolled back, but %s still has it", after.ID, name)
			}
		}
	}
	if after.State == deploy.Applied && after.Revision != after.Previous && len(started) == 0 {
		a.Fatalf("run %d was applied with no canary", after.ID)
	}
	if before.begun() && after.State.Ended() && after.State != deploy.Applied && after.State != deploy.RolledBack {
		a.Fatalf("run %d had begun, and is %s", after.ID, after.State)
	}
}

func (a *auditor) checkAdmission(run *record, started []deploy.Wave) {
	if !a.approved[run.ID] {
		a.Fatalf("run %d admits nodes with no approval", run.ID)
	}
	for _, policy := range a.policies {
		allowed := policy.Level == deploy.Advisory || policy.Level == deploy.SoftMandatory && (a.overridden[overrideOf(run.ID, policy)] || run.Reverts != 0)
		if len(started) == 1 && verdictOn(policy).Failed() && !allowed {
			a.Fatalf("run %d admits nodes against %+v", run.ID, policy)
		}
	}
	for _, wave := range started[:len(started)-1] {
		if wave.State != passed {
			a.Fatalf("a wave began early: %s", wavesOf(run.Run))
		}
	}
	if run.Reverts == 0 && len(started[0].Nodes) != 1 {
		a.Fatalf("the first wave is no canary: %s", wavesOf(run.Run))
	}
}

func (a *auditor) checkPass(run *record, started []deploy.Wave) {
	for _, name := range nodesOf(started) {
		if node := a.nodes[name]; !node.alive || node.report.Run != run.ID || !node.report.Settled || a.fateOf(run.Revision, name) >= breaksProbe {
			a.Fatalf("a wave of run %d passed although %s is %+v", run.ID, name, node)
		}
	}
	if baked := a.seconds - a.calmSince[run.ID]; run.Reverts == 0 && baked < int(time.Duration(*a.env.Settings.Rollout.Bake).Seconds()) {
		a.Fatalf("a wave of run %d baked for %d s", run.ID, baked)
	}
}

// meddle does, now and then, whatever a person or the weather might.
func (a *auditor) meddle(random *rand.Rand) {
	run := a.runs[1+random.IntN(len(a.runs))]
	if active := a.active(); active != nil && random.IntN(4) > 0 {
		run = active
	}
	switch roll := random.IntN(200); {
	case roll < 4:
		approved := random.IntN(2) == 0
		a.approved[a.submit(deploy.RevisionID(fmt.Sprint(random.IntN(6))), approved).ID] = approved
	case roll < 30 && approve(&a.env, run, deploy.Decision{}) == nil:
		a.approved[run.ID] = true
	case roll >= 30 && roll < 60:
		current := rulesOf(a.policies, production).are(run.Progress.Judged)
		if override(&a.env, run, deploy.Decision{}) == nil && current {
			for _, policy := range a.policies {
				a.overridden[overrideOf(run.ID, policy)] = true
			}
		}
	case roll == 60:
		_ = discard(&a.env, run, deploy.Decision{})
	case roll == 61:
		back := &record{Run: deploy.Run{ID: len(a.runs) + 1, State: deploy.Queued}, Progress: progress{Preapproved: true}}
		if revert(&a.env, a.active(), back) == nil {
			a.runs[back.ID], a.approved[back.ID] = back, true
		}
	case roll > 61 && roll < 70:
		level := []deploy.Level{deploy.Advisory, deploy.SoftMandatory, deploy.SoftMandatory, deploy.HardMandatory}[random.IntN(4)]
		a.policies = []deploy.Policy{{Name: "p", Level: level, Source: fmt.Sprint([]string{"pass", "fail"}[random.IntN(2)], a.seconds)}}
	case roll >= 70 && roll < 76:
		a.nodes[a.names()[random.IntN(len(a.nodes))]].alive = roll > 70
	case roll >= 76 && roll < 80:
		a.replaceCoordinator(time.Duration(random.IntN(48)-24) * time.Hour)
	}
}

func TestNothingThatPeopleOrNodesDoBreaksTheRules(t *testing.T) {
	t.Parallel()
	seen := map[deploy.State]int{}
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			a := &auditor{world: randomWorld(t, random), approved: map[int]bool{1: true}, overridden: map[string]bool{}, calmSince: map[int]int{}}
			bad, victim := fate(random.IntN(int(breaksOthers))), a.names()[random.IntN(len(a.nodes))]
			a.observe, a.fateOf = a.check, func(revision deploy.RevisionID, node string) fate {
				if revision == "0" || revision == "1" && node == victim && a.env.Stable.Revision != "1" {
					return bad
				}
				return thrives
			}
			for a.submit("first", true); a.seconds < 600; a.step() {
				a.meddle(random)
				for id, run := range a.runs {
					if at := slices.Index(a.env.Queue, id); (at < 0) != run.State.Ended() || at > 0 && run.State != deploy.Queued {
						t.Fatalf("run %d is %s, and the queue %v", id, run.State, a.env.Queue)
					}
				}
			}
			for _, run := range a.runs {
				seen[run.State]++
			}
		})
	}
	for _, state := range []deploy.State{deploy.Applied, deploy.RolledBack, deploy.Discarded, deploy.Errored} {
		if seen[state] < 20 {
			t.Errorf("the model is too tame: %v", seen)
		}
	}
}

func TestAFailureEndsRolledBackWheneverTheCoordinatorIsReplaced(t *testing.T) {
	t.Parallel()
	for seed := range uint64(45) {
		bad := fate(seed) % (breaksOthers + 1)
		play := func(replaceAt int) (summary string, took int) {
			random := rand.New(rand.NewPCG(seed, 2))
			w := randomWorld(t, random)
			victim := w.names()[random.IntN(2)]
			w.fateOf = func(revision deploy.RevisionID, node string) fate {
				if revision == "new" && node == victim {
					return bad
				}
				return thrives
			}
			run := w.submit("new", true)
			w.until("the end", func() bool {
				if w.seconds == replaceAt {
					w.replaceCoordinator(time.Hour)
				}
				return run.State.Ended()
			})
			if want := map[bool]deploy.State{false: deploy.Applied, true: deploy.RolledBack}[bad >= breaksProbe]; run.State != want {
				t.Fatalf("seed %d, replaced at %d: %s is %s: %s", seed, replaceAt, wavesOf(run.Run), run.State, run.Reason)
			}
			if run.State == deploy.RolledBack && bad != breaksOthers && !strings.Contains(run.Reason, victim) {
				t.Fatalf("seed %d: %q does not name %s", seed, run.Reason, victim)
			}
			return fmt.Sprint(wavesOf(run.Run), w.env.Stable), w.seconds
		}
		want, took := play(-1)
		for at := range took {
			if got, longer := play(at); got != want || longer < took {
				t.Fatalf("seed %d, replaced at %d: %s after %d s, want %s after %d s or more", seed, at, got, longer, want, took)
			}
		}
	}
}
