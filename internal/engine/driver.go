package engine

import (
	"context"
	"sync"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/state"
)

// post has the driver make a call.
func (e *Engine) post(call func()) {
	e.mu.Lock()
	e.calls = append(e.calls, call)
	e.mu.Unlock()
	e.signal()
}

// ask has the driver make a call, and waits for it. Once the driver has ended, the caller takes its place.
func (e *Engine) ask(call func()) {
	answered := make(chan struct{})
	e.post(func() {
		call()
		close(answered)
	})
	select {
	case <-answered:
	case <-e.done:
		e.mu.Lock()
		defer e.mu.Unlock()
		call()
	}
}

// notice takes an event from the hub. Events for one member merge, so the queue is bounded.
func (e *Engine) notice(m *member) {
	e.mu.Lock()
	if !m.noticed {
		m.noticed = true
		e.noticed = append(e.noticed, m)
	}
	e.mu.Unlock()
	e.signal()
}

func (e *Engine) signal() {
	routine.Signal(e.wake)
}

func (e *Engine) drive() {
	defer close(e.done)
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	if e.seats != nil {
		e.seatNews.Store(true)
		defer e.seats.Watch(func() {
			e.seatNews.Store(true)
			e.signal()
		})()
	}
	for {
		e.takeInbox()
		if !e.stopping {
			e.advance()
			e.wakeWaiters()
		}
		e.storeMarks()
		if e.stopping && e.scheduler.Running() == 0 {
			e.shutDown()
			return
		}
		if e.config.OnRest != nil && e.scheduler.Running() == 0 {
			e.config.OnRest()
		}
		if at, ok := e.scheduler.NextWake(); e.alarm != 0 && !e.stopping && (!ok || e.alarm < at) {
			timer.Reset(e.alarm - e.now())
		} else if ok {
			timer.Reset(at - e.now())
		}
		select {
		case <-e.wake:
		case <-timer.C:
		}
	}
}

func (e *Engine) takeInbox() {
	e.mu.Lock()
	calls, noticed := e.calls, e.noticed
	e.calls, e.noticed = nil, nil
	for _, m := range noticed {
		m.noticed = false
	}
	e.mu.Unlock()

	e.scheduler.Advance(e.now())
	for _, m := range noticed {
		if e.members.Get(m.id) == m && m.duty == enforce {
			e.scheduler.Notice(m.id)
		}
	}
	for _, call := range calls {
		call()
	}
}

// advance does all that can be done now.
func (e *Engine) advance() {
	if e.alarm = 0; e.updated {
		news := e.seatNews.Swap(false)
		e.reviewElections(news)
		e.reviewLocks(news)
		e.postponeUndos()
	}
	e.dispatch()
	e.vacate()
}

func (e *Engine) dispatch() {
	runs := e.scheduler.Dispatch()
	// A mark that clears must reach the store before a worker sets it again.
	e.storeMarks()
	for _, run := range runs {
		job := e.prepare(run)
		ctx, interrupt := context.WithCancelCause(e.runContext)
		// To cut off a batch would harm its other members, or leave a transaction half done.
		if t := job.tasks[0]; !t.withdrawing && t.spec.Scheduling.Batch.Key == "" {
			e.interrupts[t.member.id] = interruption{t.member, interrupt}
		}
		go func() {
			job.run(ctx)
			interrupt(nil)
			e.post(func() { e.end(job) })
		}()
	}
}

func (e *Engine) storeMarks() {
	for _, mark := range e.scheduler.Marks() {
		e.config.Store.Update(mark.ID, func(r *state.Record) { r.Refresh = mark.Pending })
	}
}

func (e *Engine) shutDown() {
	e.dropUnusedLocks()
	var stops sync.WaitGroup
	for m := range e.members.All() {
		m.unwatch()
		if m.needsStop() {
			last := e.newTask(m, stop)
			// What tend keeps running cannot outlast it, paused or not.
			last.pausable = false
			stopper := &job{engine: e, timeout: defaultTimeout, tasks: []*task{last}}
			stops.Go(func() {
				if stopper.run(context.Background()); last.err != nil {
					e.config.Log.Error("cannot stop", "resource", m.id, "error", last.err)
				}
			})
		}
	}
	stops.Wait()
}
