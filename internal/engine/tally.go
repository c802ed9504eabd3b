package engine

import (
	"context"
	"slices"

	"tend/internal/model/report"
	"tend/resource"
)

// tallyStep is how many resources are counted between the driver's other work.
const tallyStep = 500

// Tally is a Snapshot's counts.
type Tally struct {
	Summary            report.Summary
	Flapping, HeldBack int
	Converged          bool
}

// Reach fails unless the driver answers before ctx ends.
func (e *Engine) Reach(ctx context.Context) error {
	answered := make(chan struct{})
	e.post(func() { close(answered) })
	return e.awaitAnswer(ctx, answered)
}

func (e *Engine) awaitAnswer(ctx context.Context, answered <-chan struct{}) error {
	select {
	case <-answered:
		return nil
	case <-e.done:
		return errStopping
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Tally counts the resources by outcome. Unlike Snapshot it lets repairs go on meanwhile, so it is not of one instant.
func (e *Engine) Tally(ctx context.Context) (Tally, error) {
	count := &counting{engine: e, done: make(chan struct{})}
	e.post(count.begin)
	if err := e.awaitAnswer(ctx, count.done); err != nil {
		return Tally{}, err
	}
	return count.Tally, nil
}

// counting belongs to the driver until it is done.
type counting struct {
	Tally
	engine   *Engine
	left     []*member
	blockers map[resource.ID]resource.ID
	done     chan struct{}
}

func (c *counting) begin() {
	e := c.engine
	if !e.stopping {
		e.advance()
	}
	c.HeldBack, c.Converged = e.heldBack, e.hasReached(Converged)
	if !e.scheduler.Converged() {
		c.blockers = e.scheduler.Blockers()
	}
	for _, entry := range e.describeDeparted() {
		c.add(&entry)
	}
	c.left = slices.AppendSeq(make([]*member, 0, e.members.Len()), e.members.All())
	c.step()
}

func (c *counting) step() {
	some := c.left[:min(len(c.left), tallyStep)]
	for _, m := range some {
		if c.isPlainlyKept(m) {
			c.Summary.Kept++
		} else if entry, listed := c.engine.standing(m, c.blockers); listed {
			c.add(&entry)
		}
	}
	if c.left = c.left[len(some):]; len(c.left) > 0 {
		c.engine.post(c.step)
	} else {
		close(c.done)
	}
}

// isPlainlyKept picks the many of which there is no more to say, without asking the scheduler.
func (c *counting) isPlainlyKept(m *member) bool {
	_, isBlocked := c.blockers[m.id]
	return !isBlocked && m.succeeded && m.last.outcome == report.Kept && m.repairs < 2 && m.duty == enforce && m.phase == active && m.Hold == nil && m.isResource()
}

func (c *counting) add(entry *report.Resource) {
	if entry.Flapping {
		c.Flapping++
	}
	switch s := &c.Summary; entry.Outcome {
	case report.Kept:
		s.Kept++
	case report.Repaired:
		s.Repaired++
	case report.Drifted:
		s.Drifted++
	case report.Failed:
		s.Failed++
	case report.Blocked:
		s.Blocked++
	case report.Held:
		s.Held++
	case report.Pending:
		s.Pending++
	case report.Undone:
		s.Undone++
	case report.Unknown:
		s.Unknown++
	}
}
