package engine

import (
	"fmt"
	"strings"
	"time"

	"tend/internal/engine/sched"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	// decisionPatience is how long a daemon waits for an election's first run. Without it, a
	// node that wins at once would first withdraw what it had, and tell the program that it does not lead.
	decisionPatience = time.Second
	// followPatience is how long a seat is kept for what reads `leading` to follow.
	followPatience = 5 * time.Second
)

// election is what the engine knows of one that is declared, or that a resource depends on.
// It hears from fleet.Seats directly, so that nothing in the program can delay a withdrawal.
type election struct {
	id       resource.ID
	standing fleet.Leadership
	// decided is set once standing can be acted on, and at decideBy at the latest.
	decided  bool
	decideBy sched.Time
	// abstains is set while a pause keeps the node from campaigning.
	abstains bool
	// told is the outputs that the program last got.
	told value.Value

	dependants map[*member]struct{}
	// stale is set while the phase of a dependant may have to change.
	stale bool
	// orderEnds is when withdrawals stop waiting for one another, and zero while none does.
	orderEnds sched.Time

	// followers has what the program has changed since the node began to leave, and is waited for until followBy.
	followers map[resource.ID]struct{}
	followBy  sched.Time
}

func (m *member) isElection() bool {
	return m.id.Kind == fleet.ElectionKind && m.isResource() && !m.previewed
}

func (e *Engine) electionNamed(name string) *election {
	if e.elections[name] == nil {
		e.elections[name] = &election{
			id: resource.ID{Kind: fleet.ElectionKind, Name: name}, decideBy: e.now() + decisionPatience, dependants: map[*member]struct{}{},
		}
		e.hear(e.elections[name])
	}
	return e.elections[name]
}

// reached reports whether a time has come, and otherwise has the driver wake then.
func (e *Engine) reached(at sched.Time) bool {
	if at <= e.now() {
		return true
	}
	if e.alarm == 0 || at < e.alarm {
		e.alarm = at
	}
	return false
}

func (e *Engine) reviewElections(news bool) {
	for name, el := range e.elections {
		if news {
			e.hear(el)
		}
		if !el.decided && e.isDecided(el) {
			e.hear(el)
			el.decided = true
		}
		e.reviewCandidacy(el)
		if e.publish(el); el.stale {
			e.align(el)
		}
		if len(el.dependants) == 0 && e.members.Get(el.id) == nil && !el.standing.Leaving && !el.standing.Leading {
			delete(e.elections, name)
		}
	}
}

func (e *Engine) hear(el *election) {
	was := el.standing
	el.standing, el.stale = e.seats.Standing(el.id.Name), true
	if el.standing.Leaving && !was.Leaving {
		el.followers, el.followBy = map[resource.ID]struct{}{}, e.now()+followPatience
	}
}

func (e *Engine) isDecided(el *election) bool {
	m := e.declared(el.id)
	switch {
	case el.standing.Leading || el.standing.Leaving:
		return true
	case m == nil && !e.incomplete:
		return true
	case m != nil && (m.last.outcome != "" || m.Hold != nil && m.Hold.Reason != value.Pending):
		return true
	}
	return e.isDaemon() && e.reached(el.decideBy)
}

// publish reports an election's outputs. It takes the place of the reports of its runs, so that they never hold.
func (e *Engine) publish(el *election) {
	m := e.declared(el.id)
	if m == nil || !e.observed[el.id] || !el.decided {
		el.told = value.Null()
		return
	}
	if outputs := schema.Encode(el.standing); !value.Identical(outputs, el.told) {
		el.told = outputs
		m.unreleased++
		e.config.OnReport(Report{ID: el.id, Spec: m.Spec, Outcome: report.Kept, Outputs: outputs, Withheld: true})
	}
}

// noteFollowers takes in an update that may have come of a seat being left.
func (e *Engine) noteFollowers(renewed, removed []resource.ID) {
	for _, el := range e.elections {
		if el.stale = true; !el.standing.Leaving {
			continue
		}
		follow := func(id resource.ID, refreshed []resource.ID) {
			el.followers[id] = struct{}{}
			for _, target := range refreshed {
				el.followers[target] = struct{}{}
			}
		}
		for _, id := range renewed {
			follow(id, e.scheduler.FinalTargets(id))
		}
		for _, id := range removed {
			follow(id, e.config.Store.Get(id).Undo.Notify)
		}
	}
}

// vacate hands over each seat that is being left, once nothing of it remains. It must follow a dispatch.
func (e *Engine) vacate() {
	for _, el := range e.elections {
		if el.standing.Leaving && el.everyDependant((*member).isGone) && (e.hasFollowed(el) || e.reached(el.followBy)) {
			e.seats.Vacate(el.id.Name)
		}
	}
}

// isBeingRead reports whether the program has yet to answer the outputs that were last published.
func (e *Engine) isBeingRead(el *election) bool {
	m := e.declared(el.id)
	return m != nil && m.unreleased > 0
}

func (e *Engine) hasFollowed(el *election) bool {
	if e.isBeingRead(el) {
		return false
	}
	if e.scheduler.Idle() {
		return true
	}
	for id := range el.followers {
		if _, undoing := e.undoing[id]; undoing || e.unfinished[id] != nil || e.scheduler.Status(id).Waiting {
			return false
		}
	}
	return true
}

// hasResigned reports whether the node has no seat, and has tried to withdraw all that needs one.
func (e *Engine) hasResigned() bool {
	for _, el := range e.elections {
		if el.standing.Leading || el.standing.Leaving || !el.everyDependant((*member).hasTriedToGo) {
			return false
		}
	}
	// Until the first Update nobody looks at the news.
	return !e.updated || !e.seatNews.Load()
}

func (el *election) everyDependant(holds func(*member) bool) bool {
	for m := range el.dependants {
		if !holds(m) {
			return false
		}
	}
	return true
}

func (el *election) describe() string {
	standing := el.standing
	switch {
	case standing.Leading:
		return fmt.Sprintf("leading, in term %d", standing.Term)
	case standing.Leaving:
		return "handing over"
	case el.abstains:
		return "standby: a paused node does not campaign"
	case standing.Unproven:
		return "standby: out of touch with the cluster"
	case len(standing.Leaders) == 0:
		return "standby: no node leads"
	}
	return "standby: led by " + strings.Join(standing.Leaders, ", ")
}
