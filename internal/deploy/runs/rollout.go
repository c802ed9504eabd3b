package runs

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// begin admits the canary. The nodes that are alive now make up the rollout; the rest catch up once it is applied.
func (d *decider) begin() {
	if !d.inWindow() {
		return
	}
	switch snapshot := d.seen.snapshot; {
	case !snapshot.done:
		d.run.Reason = ""
		return
	case snapshot.err != nil && d.run.Reverts == 0:
		d.end(deploy.Errored, "the snapshot before the rollout failed: "+snapshot.err.Error())
		return
	case len(d.seen.nodes) == 0:
		d.apply("no node follows the environment yet")
		return
	}
	ranked := d.rank()
	if lack := d.lackOfCanary(ranked); lack != "" {
		if d.run.Reason = "waiting for a canary: " + lack; d.lasted(d.pace.timeout, timer{what: "canary"}) {
			d.end(deploy.Errored, fmt.Sprintf("there was no canary within %s: %s", d.pace.timeout, lack))
		}
		return
	}
	if d.awaitsResumption(ranked[0]) {
		return
	}
	// A node's troubles are not known until it has settled, and those missing from the baseline would count as new.
	unsettled := func(name string) bool {
		return !d.seen.nodes[name].report.Settled && !d.seen.nodes[name].report.Stalled
	}
	if d.run.Reverts == 0 && slices.ContainsFunc(ranked, unsettled) && !d.lasted(patience, timer{what: "baseline"}) {
		return
	}
	progress := &d.run.Progress
	progress.Changed, progress.Mute, progress.Silence = nil, nil, fleet.Duration(d.pace.silence)
	progress.Baseline = baselineOf(ranked, d.seen.nodes)
	d.admit(ranked, nil)
	d.extendBaseline()
}

func (d *decider) inWindow() bool {
	open, again := d.pace.open(d.seen.wall)
	if !open {
		d.run.Reason = "waiting for a maintenance window, which opens at " + d.pace.opensAt(d.seen.wall).UTC().Format("2006-01-02 15:04 MST")
		d.lookAgain(again)
	}
	return open
}

// awaitsResumption keeps a revision from a node that is paused as a whole.
func (d *decider) awaitsResumption(name string) bool {
	pause := d.seen.nodes[name].report.Paused
	if pause != "" {
		d.run.Reason = "waiting for a pause to end: " + name + ": " + pause
	}
	return pause != ""
}

func (d *decider) changes(node string) bool {
	_, found := slices.BinarySearch(d.run.Progress.Changed, node)
	return found
}

// rank puts the best canary first: one that the revision changes, that the cluster can lose, and on which a new trouble shows.
// Voters go in reverse, so that the coordinator is the last.
func (d *decider) rank() []string {
	var ranked []string
	for name, node := range d.seen.nodes {
		if _, mute := slices.BinarySearch(d.run.Progress.Mute, name); node.alive && !mute {
			ranked = append(ranked, name)
		}
	}
	demerits := func(name string) (sum int) {
		node := d.seen.nodes[name]
		for _, demerit := range []bool{!d.changes(name), node.report.Paused != "", len(node.report.Troubles) > 0 || !node.report.Settled, node.voter} {
			if sum *= 2; demerit {
				sum++
			}
		}
		return sum
	}
	slices.SortFunc(ranked, func(a, b string) int {
		byName := cmp.Compare(a, b)
		if d.seen.nodes[a].voter {
			byName = -byName
		}
		return cmp.Or(cmp.Compare(demerits(a), demerits(b)), byName)
	})
	return ranked
}

func (d *decider) lackOfCanary(ranked []string) string {
	present := func(name string) bool { _, ok := d.seen.nodes[name]; return ok }
	switch {
	case len(ranked) == 0:
		return "no node of the environment answers"
	case !d.changes(ranked[0]) && slices.ContainsFunc(d.run.Progress.Changed, present):
		return "every node that the revision changes is offline"
	}
	return ""
}

// admit starts a wave with the first of the ready nodes, and deals the others into the waves to come. Those that are paused go last.
func (d *decider) admit(ready, away []string) {
	isPaused := func(name string) bool { return d.seen.nodes[name].report.Paused != "" }
	paused := slices.DeleteFunc(slices.Clone(ready), func(name string) bool { return !isPaused(name) })
	ready, away = slices.DeleteFunc(slices.Clone(ready), isPaused), slices.Concat(paused, away)
	if len(ready) == 0 {
		d.awaitsResumption(paused[0])
		return
	}
	waves := slices.Clone(d.run.started())
	total := len(nodesOf(waves)) + len(ready) + len(away)
	wave := first(ready, d.pace.size(len(waves), total))
	waves = append(waves, deploy.Wave{Nodes: wave, State: converging, StartedAt: d.seen.wall})
	for rest := slices.Concat(ready[len(wave):], away); len(rest) > 0; rest = rest[len(wave):] {
		wave = first(rest, d.pace.size(len(waves), total))
		waves = append(waves, deploy.Wave{Nodes: wave, State: waiting})
	}
	d.run.Waves, d.run.Reason = waves, ""
}

func (d *decider) rollOut() {
	d.dropStaleOverrides()
	current := len(d.run.started()) - 1
	state := d.run.Waves[current].State
	d.extendBaseline()
	found := d.examine()
	if d.run.State == deploy.AwaitingOverride && found.fault == "" && found.objector == "" {
		d.dropObjections()
	}
	if d.run.State = deploy.RollingOut; found.fault == "" && found.objector != "" {
		d.awaitOverride(found.objector)
		return
	}
	if found.fault == "" && found.pause != "" {
		d.run.Reason = "waiting for a pause to end: " + found.pause
		return
	}
	hindrance := cmp.Or(found.doubt, found.delay)
	if hindrance != "" && found.fault == "" && d.lasted(d.pace.timeout, timer{what: "doubt"}) {
		found.fault = fmt.Sprintf("wave %d did not converge within %s: %s", current+1, d.pace.timeout, hindrance)
	}
	if found.fault != "" {
		d.run.halt(found.fault)
		return
	}
	baked := (state == baking || d.pace.bake == 0) && d.lasted(d.pace.bake, timer{what: "bake"})
	if d.run.Reason = found.worry; hindrance != "" {
		return
	}
	if state == passed {
		d.goOn()
		return
	}
	d.run.Waves = slices.Clone(d.run.Waves)
	if d.run.Waves[current].State = baking; baked {
		d.run.Waves[current].State = passed
	}
}

// goOn follows a wave that has passed.
func (d *decider) goOn() {
	var ready, away []string
	for _, name := range nodesOf(d.run.Waves[len(d.run.started()):]) {
		if node, present := d.seen.nodes[name]; node.alive {
			ready = append(ready, name)
		} else if present {
			away = append(away, name)
		}
	}
	switch {
	case len(ready) > 0:
		if d.inWindow() {
			d.admit(ready, away)
		}
	// Nodes that are cut off for a moment would otherwise all take the revision at once.
	case len(away) > 0 && !d.lasted(d.pace.silence, timer{what: "away"}):
		d.run.Reason = "waiting for " + some(away) + " to come back"
	default:
		d.run.Waves = d.run.started()
		reason := ""
		if left := len(d.seen.nodes) - len(nodesOf(d.run.Waves)); left > 0 {
			reason = fmt.Sprintf("%d of %d nodes took no part, and will catch up", left, len(d.seen.nodes))
		}
		d.apply(reason)
	}
}

func (d *decider) apply(reason string) {
	d.env.adopt(&d.run)
	d.end(deploy.Applied, reason)
}

// awaitReturn ends a rollback once the nodes that can be heard are back.
func (d *decider) awaitReturn() {
	var late, unheard, paused []string
	for _, name := range nodesOf(d.run.started()) {
		switch node, present := d.seen.nodes[name]; {
		case !present:
		case !node.alive, node.report.Stalled:
			// One that is stalled may need the very deploy that waits behind this one.
			unheard = append(unheard, name)
		case node.report.Run == d.run.ID, node.report.Run != 0 && !node.report.Settled:
			late = append(late, name)
		case node.pause() != "":
			paused = append(paused, name)
		}
	}
	reason := d.run.Reason
	if len(late) > 0 {
		limit := max(d.pace.timeout, time.Minute)
		if !d.lasted(limit, timer{what: "return"}) {
			return
		}
		reason += fmt.Sprintf("; %s had not finished rolling back after %s", some(late), limit)
	}
	if len(unheard) > 0 {
		reason += fmt.Sprintf("; the rollback of %s is not confirmed", some(unheard))
	}
	if len(paused) > 0 {
		reason += fmt.Sprintf("; a pause keeps %s from undoing all of it, until that ends", some(paused))
	}
	d.end(deploy.RolledBack, reason)
}
