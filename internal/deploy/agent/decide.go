package agent

import (
	"slices"

	"tend/internal/model/deploy"
)

// action is a sort of step.
type action uint8

const (
	stay action = iota
	// note only changes the record.
	note
	// try takes a trial, and catchUp a stable release. The node may refuse either.
	try
	catchUp
	commit
	rollBack
	// resume puts the record's own release into force, at a start.
	resume
)

// step leads from one record to the next.
type step struct {
	action action
	next   record
}

// word says what a node does with the release that the step leads to.
func (a action) word() string {
	switch a {
	case try:
		return "trying"
	case rollBack:
		return "rolled back"
	}
	return "running"
}

// reason is set for a rollback that is the node's own decision.
func (s step) reason() string {
	if s.action != rollBack {
		return ""
	}
	return s.next.Reason
}

// decide gives a node's next step under an order. It has no clock and does no I/O.
func decide(r record, order deploy.Order, node string, from source) step {
	if r.Trial != nil {
		return decideOnTrial(r, order, node, from)
	}
	stable, offer := order.Stable, order.Trial
	switch {
	case offer.Admits(node) && !r.refuses(offer.Release) && !same(offer.Release, r.Current):
		next := r.taking(offer.Release, from, r.reverted(order, offer.Release, from))
		next.Trial = &trial{Previous: r.Current, PreviousSource: r.Source, Silence: offer.Silence}
		return step{try, next}
	case offer.Admits(node):
		// To catch up now would wipe out the refusal, and the node would try the trial again.
		return step{stay, r}
	case !isSet(stable) || same(stable, r.Current) || same(stable, r.PassedOver) || r.Barred && r.refuses(stable):
		return step{stay, r}
	case from == r.Source && stable.Run < r.Current.Run && !isSet(r.PassedOver):
		// A restore must not take the whole fleet back at once, with no plan and no canary.
		r.PassedOver = stable
		return step{note, r}
	}
	return step{catchUp, r.taking(stable, from, r.reverted(order, stable, from))}
}

func (r record) refuses(release deploy.Release) bool {
	return same(release, r.Refused) && !slices.Contains(release.Overridden, r.Overridable)
}

// reverted gives the first run to undo on the way to a release, counting the rollbacks that the node has missed, or zero.
// A node that comes from another environment has no journals of this one's.
func (r record) reverted(order deploy.Order, release deploy.Release, from source) int {
	if from != r.Source {
		return 0
	}
	first := release.Reverts
	for _, missed := range order.Reversals {
		if missed.Reverts <= r.Current.Run && r.Current.Run < missed.Run && (first == 0 || missed.Reverts < first) {
			first = missed.Reverts
		}
	}
	return first
}

func decideOnTrial(r record, order deploy.Order, node string, from source) step {
	switch offer := order.Trial; {
	case same(order.Stable, r.Current) && r.Trial.Judging:
		return step{stay, r}
	case same(order.Stable, r.Current):
		r.Trial = nil
		return step{commit, r}
	case offer != nil && same(offer.Release, r.Current):
		if r.Trial.Passed || !slices.Contains(offer.Passed, node) {
			return step{stay, r}
		}
		r.Trial = new(*r.Trial)
		r.Trial.Passed = true
		return step{note, r}
	case from == r.Source && order.Stable.Run > r.Current.Run && r.Trial.Passed && !slices.Contains(order.Withdrawn, r.Current.Run):
		// The node has missed the end of its run. If in doubt, it undoes nothing.
		r.Trial = nil
		return step{commit, r}
	}
	return r.rollingBack("")
}

func (r record) taking(release deploy.Release, from source, undoes int) record {
	return record{Current: release, Source: from, Undoes: undoes, Policies: r.Policies}
}

// rollingBack leaves a trial. With a reason, that is the node's own decision, and it stands.
func (r record) rollingBack(reason string) step {
	next := r.taking(r.Trial.Previous, r.Trial.PreviousSource, r.Current.Run)
	if reason != "" {
		next.Refused, next.Reason = r.Current, reason
	}
	return step{rollBack, next}
}

func (r record) cleared() record {
	r.Trial = new(*r.Trial)
	r.Trial.Judging = false
	return r
}

// breaching bars the release only if the verdict is current: a change of policy, which would lift the bar, may have come first.
func (r record) breaching(b breach, current bool) step {
	s := r.rollingBack(plainly(b.Error()))
	s.next.Overridable, s.next.Barred = b.overridable(), current
	return s
}
