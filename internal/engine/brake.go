package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"tend/internal/model/pause"
	"tend/resource"
)

var errPaused = errors.New("it has been paused")

// handle is what pauses know a resource by.
type handle struct {
	id   resource.ID
	tags []string
	// anyTag is set for one that left the program before this process began, so that its tags are not known.
	anyTag bool
}

func (h handle) isCoveredBy(target pause.Target) bool {
	if h.anyTag {
		target.Tag = ""
	}
	return target.Covers(h.id, h.tags)
}

func (h handle) isPausedBy(pauses pause.Set) bool {
	return slices.ContainsFunc(pauses, func(p pause.Pause) bool { return h.isCoveredBy(p.Target) })
}

// brake is asked at the last moment before each change, since a run may have begun long before a pause.
type brake struct {
	mu sync.Mutex
	// pauses is changed by the driver alone, which may read it without mu.
	pauses pause.Set
	// changing has the tasks that were let through, until their job ends.
	changing map[*task]struct{}
	// ended, if set, is closed when one of those does.
	ended chan struct{}
}

// passBrake is nil if the task may change the host now.
func (t *task) passBrake(ctx context.Context) error {
	if !t.pausable {
		return nil
	}
	if known := t.engine.config.PausesKnown; known != nil {
		select {
		case <-known:
		case <-ctx.Done():
			return explain(ctx, ctx.Err())
		}
	}
	b := &t.engine.brake
	b.mu.Lock()
	defer b.mu.Unlock()
	if t.handle.isPausedBy(b.pauses) {
		return errPaused
	}
	b.changing[t], t.admitted = struct{}{}, true
	return nil
}

// leave follows the end of a task.
func (t *task) leave() {
	if !t.admitted {
		return
	}
	b := &t.engine.brake
	b.mu.Lock()
	defer b.mu.Unlock()
	if delete(b.changing, t); b.ended != nil {
		close(b.ended)
		b.ended = nil
	}
}

// AwaitStill waits for the changes to a paused target that had begun before its pause. It gives those that outlast ctx.
func (e *Engine) AwaitStill(ctx context.Context, target pause.Target) []resource.ID {
	for {
		ids, ended := e.brake.underWay(target)
		if len(ids) == 0 || ctx.Err() != nil {
			return ids
		}
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}

func (b *brake) underWay(target pause.Target) (ids []resource.ID, ended <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for t := range b.changing {
		if t.handle.isCoveredBy(target) {
			ids = append(ids, t.handle.id)
		}
	}
	if b.ended == nil {
		b.ended = make(chan struct{})
	}
	slices.SortFunc(ids, resource.ID.Compare)
	return ids, b.ended
}
