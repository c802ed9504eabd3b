// Package inputs does the I/O of an evaluation: it watches and loads what the program reads.
package inputs

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/base/panics"
	"tend/internal/base/routine"
	"tend/internal/host/watch"
	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	// busyRetry is how soon a file that is being written is tried again, unless its source says.
	busyRetry = 20 * time.Millisecond
	// failedRetry is how soon one on a mount that did not answer is, or a source that has panicked.
	failedRetry = time.Second
)

// Set is the inputs of one evaluation. Its methods are for one goroutine.
type Set struct {
	evaluator *eval.Evaluator
	host      *builtin.Host
	hub       *watch.Hub
	resources Resources
	wake      func()

	all     map[*eval.Input]*input
	outputs map[resource.ID]*input
	paths   map[string]*hostPath
	// busy has the inputs that were being written when they were last loaded.
	busy map[*input]bool
	// inherited has what the evaluation before a reload last read from managed paths.
	inherited map[builtin.Source]value.Value

	// mu guards what watches and timers touch.
	mu       sync.Mutex
	stale    []*input
	readings map[builtin.Source]value.Value
	// secrets has the last reading of each source that was secret.
	secrets map[builtin.Source]value.Value
	closed  bool
}

type input struct {
	*eval.Input
	// last is the value that was loaded last.
	last         value.Value
	path         *hostPath
	subscription *watch.Subscription
	timer        *time.Timer
	release      func()
	following    builtin.Following
	// withheld is set for a source that a confined program may not load.
	withheld *value.Unknown
	// aside is set once a slow source has a value to keep while job runs.
	aside bool
	job   *job
	// events counts those of its watches; heard is how many its last job answered.
	events atomic.Uint64
	heard  uint64

	// These are guarded by Set.mu. While muted, events are ignored.
	stale, muted bool
}

// hostPath is a path that sources read.
type hostPath struct {
	name    string
	readers map[*input]bool
	// known is clear when the state must be asked for again.
	known bool
	PathState
}

func (in *input) isListing() bool {
	_, lists := in.Source.(builtin.ListingSource)
	return lists
}

// isManaged is for an input that reads a path.
func (in *input) isManaged() bool {
	return in.path.Managed && (in.path.ManagedBeneath || !in.isListing())
}

// New makes an empty set. With no hub nothing is watched; with no resources only bundled files are loaded.
func New(evaluator *eval.Evaluator, host *builtin.Host, hub *watch.Hub, resources Resources, wake func()) *Set {
	return &Set{
		evaluator: evaluator, host: host, hub: hub, resources: resources, wake: wake,
		all: map[*eval.Input]*input{}, outputs: map[resource.ID]*input{}, paths: map[string]*hostPath{}, busy: map[*input]bool{},
		readings: map[builtin.Source]value.Value{}, secrets: map[builtin.Source]value.Value{},
	}
}

// Load loads the inputs that are new or stale, and reports whether any has changed.
func (s *Set) Load(ctx context.Context) (changed bool) {
	if s.closed {
		return false
	}
	added, dropped := s.evaluator.Demand()
	for _, in := range added {
		if s.resources != nil || !in.Live {
			s.add(in)
		}
	}
	for _, in := range dropped {
		s.drop(s.all[in])
	}
	s.mu.Lock()
	stale := s.stale
	s.stale = nil
	for _, in := range stale {
		in.stale = false
	}
	s.mu.Unlock()
	for _, in := range stale {
		if s.all[in.Input] != in {
			continue
		}
		if v, loaded := s.load(ctx, in); loaded {
			in.last, changed = v, s.evaluator.Set(in.Input, v) || changed
			s.noteReading(in.Source, v)
		}
	}
	return changed
}

func (s *Set) add(wanted *eval.Input) {
	in := &input{Input: wanted}
	s.all[wanted] = in
	defer s.mark(in, false)
	if in.Source == nil {
		s.outputs[in.Resource] = in
		return
	}
	if source, ok := in.Source.(builtin.PathSource); ok && s.resources != nil {
		name := source.HostPath()
		if s.paths[name] == nil {
			s.paths[name] = &hostPath{name: name, readers: map[*input]bool{}}
		}
		in.path = s.paths[name]
		in.path.readers[in] = true
	}
	if in.withheld = s.withhold(in.Source); in.withheld != nil {
		return
	}
	if source, ok := in.Source.(builtin.RetainedSource); ok {
		in.release = source.Retain(s.host)
	}
	if source, ok := in.Source.(builtin.FleetSource); ok && s.host.Fleet != nil {
		in.following = source.Follow(s.host.Fleet, func() { s.notice(in, true) })
		in.release = in.following.Close
	}
	if watches := in.Source.Watches(s.host); s.hub != nil && len(watches) > 0 {
		in.subscription = s.hub.Subscribe(watches, func() {
			in.events.Add(1)
			s.notice(in, true)
		})
	}
}

func (s *Set) drop(in *input) {
	if in == nil {
		return
	}
	delete(s.all, in.Input)
	s.forgetReading(in.Source)
	delete(s.busy, in)
	in.subscription.Close()
	in.stopTimer()
	if in.job != nil {
		in.job.cancel()
	}
	if in.release != nil {
		in.release()
	}
	if in.Source == nil {
		delete(s.outputs, in.Resource)
		s.resources.ReleaseOutputs(in.Resource)
	}
	if p := in.path; p != nil {
		if delete(p.readers, in); len(p.readers) == 0 {
			delete(s.paths, p.name)
			s.resources.ReleasePath(p.name)
		}
	}
}

func (in *input) stopTimer() {
	if in.timer != nil {
		in.timer.Stop()
		in.timer = nil
	}
}

// mark has an input loaded again, and reports whether that is news.
func (s *Set) mark(in *input, isEvent bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in.stale || s.closed || isEvent && in.muted {
		return false
	}
	in.stale, s.stale = true, append(s.stale, in)
	return true
}

func (s *Set) notice(in *input, isEvent bool) {
	if s.mark(in, isEvent) && s.wake != nil {
		s.wake()
	}
}

func (s *Set) load(ctx context.Context, in *input) (v value.Value, loaded bool) {
	if in.Source == nil {
		return s.resources.Outputs(in.Resource), true
	}
	if in.withheld != nil {
		return s.borrow(in), true
	}
	if in.following != nil {
		// A daemon must not keep local repairs waiting for the cluster.
		if s.hub == nil && in.last.IsNull() {
			in.following.Await(ctx)
		}
		return in.following.Value(s.hub == nil), true
	}
	in.stopTimer()
	delete(s.busy, in)
	if p := in.path; p != nil {
		s.ask(p, in)
		s.mu.Lock()
		in.muted = in.isManaged()
		s.mu.Unlock()
		if p.Wait != nil {
			return p.Wait.Value(), true
		}
		if v, found := s.inherited[in.Source]; found && in.isManaged() {
			return v, true
		}
	}
	var reading builtin.Reading
	if in.aside {
		reading, loaded = s.readAside(ctx, in)
		// A poll is no sign of a change; an event is.
		if in.events.Load() != in.heard {
			s.busy[in] = true
		}
		if !loaded {
			return v, false
		}
	} else if reading = s.readNow(ctx, in); ctx.Err() != nil {
		// What was cut short says nothing about the source.
		s.mark(in, false)
		return v, false
	}
	if _, slow := in.Source.(builtin.SlowSource); slow && s.hub != nil && !reading.Busy {
		in.aside = true
	}
	if reading.Again > 0 && s.hub != nil {
		in.timer = time.AfterFunc(reading.Again, func() { s.notice(in, !reading.Busy) })
	}
	if reading.Busy {
		s.busy[in] = true
	}
	return reading.Value, !reading.Busy
}

// Succeed takes over what previous has read from managed paths, until done is called.
func (s *Set) Succeed(previous *Set) (done func()) {
	s.inherited = map[builtin.Source]value.Value{}
	previous.mu.Lock()
	defer previous.mu.Unlock()
	for _, p := range previous.paths {
		for in := range p.readers {
			if in.isManaged() && p.Wait == nil && !in.stale && !previous.busy[in] && in.timer == nil {
				s.inherited[in.Source] = in.last
			}
		}
	}
	return func() { s.inherited = nil }
}

// Busy reports whether an input has changes that could not be loaded yet.
func (s *Set) Busy() bool { return len(s.busy) > 0 }

// readNow keeps a mount that hangs from holding up the other inputs, and reloads.
func (s *Set) readNow(ctx context.Context, in *input) builtin.Reading {
	reading, err := watch.Read(in.subscription, func() builtin.Reading { return s.read(ctx, in.Source) })
	if err != nil {
		return builtin.Reading{Value: value.Unknownf(value.Unavailable, "%s: %v", in.Source, err).Value(), Again: failedRetry}
	}
	return reading
}

// read waits out a busy source if no timer will come back to it.
func (s *Set) read(ctx context.Context, source builtin.Source) builtin.Reading {
	for {
		var reading builtin.Reading
		if err := panics.Catch("this input", func() { reading = source.Load(ctx, s.host) }); err != nil {
			// The source's own name may hold a secret, and the hold says where it is read.
			return builtin.Reading{Value: value.Unknownf(value.Unavailable, "%v", err).Value(), Again: failedRetry}
		}
		if reading.Busy && reading.Again <= 0 {
			reading.Again = busyRetry
		}
		if !reading.Busy || s.hub != nil {
			return reading
		}
		if !routine.Sleep(ctx, reading.Again) {
			return reading
		}
	}
}

// Close drops every input.
func (s *Set) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	for _, in := range s.all {
		s.drop(in)
	}
}
