package runs

import (
	"time"

	"tend/internal/model/deploy"
)

// view is all that a decision rests on.
type view struct {
	env environment
	// run is the first of the queue.
	run      record
	policies rules
	// nodes has those of the environment that follow deploys.
	nodes map[string]follower
	// plans has the answers to the run's present request. Equal ones are one pointer.
	plans    map[string]*deploy.NodePlan
	snapshot snapshotState
	// spareKey is used if the nodes must be asked for plans.
	spareKey planKey
	// wall is for windows and for show. Waits are measured by watched, which is how long this coordinator
	// has watched a working cluster. So no two clocks are compared, and a new coordinator starts each wait afresh.
	wall    time.Time
	watched time.Duration
	timers  timers
}

type follower struct {
	voter, alive bool
	report       deploy.Report
}

type snapshotState struct {
	done bool
	err  error
}

// timers has, for each condition that holds, since when it has.
type timers map[timer]time.Duration

type timer struct {
	run, wave            int
	what, node, specific string
}

// outcome is a decision. Its run and environment may be as they were.
type outcome struct {
	env environment
	run record
	// plan is set when planning has just ended.
	plan         *deploy.FleetPlan
	wantSnapshot bool
	timers       timers
	// again, if set, is when the mere passing of time may change the decision.
	again time.Duration
}

type decider struct {
	seen view
	pace pace
	outcome
}

// decide takes a run one step on, if it can go on. It changes nothing that it is given.
func decide(seen view) outcome {
	d := decider{seen: seen, pace: paceOf(&seen.run, seen.env.Settings), outcome: outcome{env: seen.env, run: seen.run, timers: timers{}}}
	switch state := d.run.State; {
	case state.Ended():
	case state == deploy.Queued:
		d.leaveQueue()
	case state == deploy.RollingBack:
		d.awaitReturn()
	case d.run.begun():
		d.rollOut()
	case !seen.policies.are(d.run.Progress.Judged):
		d.askForPlans()
	case state == deploy.Planning:
		d.awaitPlans()
	case state == deploy.PolicyCheck:
		d.checkPolicies()
	case state == deploy.RollingOut:
		d.begin()
	}
	d.wantSnapshot = d.aboutToBegin()
	return d.outcome
}

// aboutToBegin reports whether the rollout waits for neither a person nor a window, so that its snapshot can be taken meanwhile.
func (d *decider) aboutToBegin() bool {
	open, _ := d.pace.open(d.seen.wall)
	state := d.run.State
	return open && d.run.approved() && !d.run.PlanOnly && !d.run.begun() &&
		(state == deploy.Planning || state == deploy.PolicyCheck || state == deploy.RollingOut)
}

// lasted notes that a condition holds, and reports whether it has done so at every decision for some time.
func (d *decider) lasted(limit time.Duration, t timer) bool {
	t.run, t.wave = d.run.ID, len(d.run.started())
	since, running := d.seen.timers[t]
	if !running {
		since = d.seen.watched
	}
	d.timers[t] = since
	remaining := since + limit - d.seen.watched
	if remaining > 0 {
		d.lookAgain(remaining)
	}
	return remaining <= 0
}

func (d *decider) lookAgain(after time.Duration) {
	if d.again == 0 || after < d.again {
		d.again = after
	}
}

func (d *decider) end(state deploy.State, reason string) {
	d.env.end(&d.run, state, reason, d.seen.wall)
}

func (d *decider) leaveQueue() {
	d.run.Previous = d.env.Stable.Revision
	if d.run.Revision == d.run.Previous && !d.run.PlanOnly && !d.stableIsRefused() {
		d.end(deploy.Applied, "the environment already has this revision")
		return
	}
	d.askForPlans()
}

// stableIsRefused reports whether a node cannot catch up, as over a newer policy. A run of the same revision can override that.
func (d *decider) stableIsRefused() bool {
	for _, node := range d.seen.nodes {
		if refusal := node.report.Refusal; node.alive && refusal != nil && refusal.Run == d.env.Stable.Run && (node.report.Run != refusal.Run || node.report.Stalled) {
			return true
		}
	}
	return false
}
