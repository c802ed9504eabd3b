package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/model/report"
	"tend/resource"
)

const (
	// stallInterval is how often a job is looked at. One that is in the same call twice running has stalled.
	stallInterval = 3 * time.Second
	// overdueLooks outlast the time that it takes to kill a command.
	overdueLooks = 4
	// mostStalled bounds the threads that a dead mount can take, beyond the workers'.
	mostStalled = 1000
)

var errOvertaken = errors.New("another resource of its batch has stalled")

// vigil notices a call into a kind that does not return, as when a mount hangs. Nothing can end such a call,
// so the engine goes on without it: at first without holding up others, and after its timeout as a failure.
type vigil struct {
	mu    sync.Mutex
	timer *time.Timer
	// inside has the tasks of the call that is under way, if any. Only then may the job's other tasks be taken from it.
	inside []*task
	// calls counts them, and callsSeen is that count at the last look.
	calls, callsSeen int
	overdue          int
	// applying is set from the first call that may change the host.
	applying bool
	// aside is set once the job has left its lane.
	aside, ended, abandoned bool
}

// stalls is what the driver knows of calls that do not return.
type stalls struct {
	// stalled has the jobs that have left their lane, until they end. Their vigils count them.
	stalled      map[*job][]*task
	stalledCount atomic.Int32
	// hung and hungBatches have the reason why no other run may begin beside an abandoned one.
	hung        map[resource.ID]error
	hungBatches map[string]error
}

func (s *stalls) resetStalls() {
	s.stalled, s.hung, s.hungBatches = map[*job][]*task{}, map[resource.ID]error{}, map[string]error{}
}

// call is guard, under the job's vigil.
func (j *job) call(ctx context.Context, tasks []*task, changes bool, do func() error) error {
	j.mu.Lock()
	j.inside, j.applying = tasks, j.applying || changes
	j.calls++
	j.mu.Unlock()
	err := guard(ctx, do)
	j.mu.Lock()
	j.inside = nil
	j.mu.Unlock()
	return err
}

// keepVigil looks at the job from time to time, until end is called.
func (j *job) keepVigil(ctx context.Context) (end func()) {
	interval := cmp.Or(j.engine.config.stallInterval, stallInterval)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.timer = time.AfterFunc(interval, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if !j.ended {
			if j.look(ctx); !j.abandoned {
				j.timer.Reset(interval)
			}
		}
	})
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.ended = true
		j.timer.Stop()
	}
}

func (j *job) look(ctx context.Context) {
	if j.inside == nil || j.calls != j.callsSeen {
		j.callsSeen, j.overdue = j.calls, 0
		return
	}
	if !j.slow && !j.aside && j.engine.stalledCount.Load() < mostStalled {
		j.aside = true
		j.engine.stalledCount.Add(1)
		j.stepAside()
	}
	// A package transaction outlasts a stop on purpose, but not its deadline.
	deadline, _ := ctx.Deadline()
	if ctx.Err() == nil || j.applying && j.slow && time.Now().Before(deadline) {
		return
	}
	if j.overdue++; j.overdue == overdueLooks {
		j.abandoned = true
		e, tasks, culprit, applying := j.engine, j.tasks, j.inside[0].name(), j.applying
		e.post(func() {
			e.abandon(j, tasks, applying, fmt.Errorf("%w, and the run of %s does not end; is a disk or a mount hanging?", context.Cause(ctx), culprit))
		})
	}
}

// name needs nothing that a worker changes.
func (t *task) name() resource.ID {
	id, _ := subjectOf(t.member.id)
	return id
}

// exclusiveBatch gives the key of its batch, if that has one run at a time.
func (t *task) exclusiveBatch() string {
	if batch := t.spec.Scheduling.Batch; batch.Limit == 0 {
		return batch.Key
	}
	return ""
}

// stepAside gives the job's worker back, with the tasks that are only waiting for the stalled call.
func (j *job) stepAside() {
	e, others := j.engine, &job{engine: j.engine}
	stays := make([]bool, len(j.tasks))
	for i, t := range j.tasks {
		if stays[i] = t.exclusiveBatch() != "" || slices.Contains(j.inside, t); !stays[i] {
			t.overtaken, t.err = true, errOvertaken
			t.leave()
			t.conclude()
			others.tasks = append(others.tasks, t)
		}
	}
	j.tasks = slices.DeleteFunc(slices.Clone(j.tasks), func(t *task) bool { return t.overtaken })
	stalled := j.tasks
	e.post(func() {
		e.stalled[j] = stalled
		if e.isDaemon() {
			e.config.Log.Warn("a run has stalled, and the others go on without it", "resource", stalled[0].name())
		}
		e.finish(e.scheduler.Split(j.flight, stays), others)
	})
}

// abandon fails a job's resources. Its worker still has its tasks, so stand-ins take their place.
func (e *Engine) abandon(j *job, tasks []*task, touched bool, err error) {
	standIns := &job{engine: e, took: j.timeout}
	for _, t := range tasks {
		standIn := &task{
			engine: e, member: t.member, spec: t.spec, duty: t.duty, turn: t.turn, targets: t.targets, election: t.election, withdrawing: t.withdrawing,
			lock: t.lock, entry: t.entry, env: resource.Env{ID: t.name()}, found: t.member.found(), capture: true, touched: touched, err: err,
		}
		standIn.conclude()
		standIns.tasks, e.hung[t.name()] = append(standIns.tasks, standIn), err
	}
	if batch := tasks[0].exclusiveBatch(); batch != "" {
		e.hungBatches[batch] = err
	}
	e.noteArrears(standIns)
	e.finish(j.flight, standIns)
}

// obstacle is nil if a run of the member may begin.
func (e *Engine) obstacle(m *member) error {
	if len(e.hung) == 0 {
		return nil
	}
	if id, _ := subjectOf(m.id); e.hung[id] != nil {
		return e.hung[id]
	}
	return e.hungBatches[m.Spec.Scheduling.Batch.Key]
}

// end takes a job back from its worker.
func (e *Engine) end(j *job) {
	if e.stalled[j] != nil {
		delete(e.stalled, j)
		e.stalledCount.Add(-1)
	}
	if !j.abandoned {
		e.noteArrears(j)
		e.finish(j.flight, j)
		return
	}
	// What an abandoned run has found is out of date, so its resources start over.
	delete(e.hungBatches, j.tasks[0].exclusiveBatch())
	for _, t := range j.tasks {
		t.subscription.Close()
		t.found.subscription.Close()
		delete(e.hung, t.name())
		if m := e.members.Get(t.member.id); m != nil {
			m.subscribed = false
			e.scheduler.Resume(m.id)
		}
	}
}

func (e *Engine) stallWarnings() (warnings []string) {
	var ids []resource.ID
	for _, tasks := range e.stalled {
		for _, t := range tasks {
			ids = append(ids, t.name())
		}
	}
	if len(ids) == 0 {
		return nil
	}
	subject := slices.MinFunc(ids, resource.ID.Compare).String()
	if len(ids) > 1 {
		subject += " and " + report.Plural(len(ids)-1, "other")
	}
	return []string{"the run of " + subject + " has stalled; is a disk or a mount hanging?"}
}
