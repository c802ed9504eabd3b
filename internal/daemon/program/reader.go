package program

import (
	"slices"

	"tend/internal/catalog"
	"tend/internal/lang"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/resource"
)

// reader answers one evaluation's questions about resources. What a resource
// produces can be read only once it has run as the program now declares it.
type reader struct {
	catalog *catalog.Catalog
	seen    *Observations
	round   int

	outputs map[resource.ID]*latch
	// undeclared has the resources whose outputs are read although nothing declares them.
	undeclared map[resource.ID]bool
	gates      map[string]*gate
	// gatesOf finds the paths that wait for a resource.
	gatesOf map[resource.ID]map[string]bool
	// inherited has the gates of the program that this one may replace, while it is first evaluated.
	inherited map[string]*gate
}

// gate is a path that is read.
type gate struct {
	latch
	writers []resource.ID
	// since is the serial that a writer's report must be above.
	since int
	state lang.PathState
}

// latch keeps a read from going back and forth for ever within one round of
// evaluation. In `if fs.exists(p) { file p {…} }`, waiting for the resource
// takes it away, which ends the wait. The second time, the read goes ahead.
type latch struct {
	round, waits int
	waiting      bool
}

func (l *latch) pass(round int, wait *value.Unknown) *value.Unknown {
	if l.round != round {
		l.round, l.waits = round, 0
	}
	if wait != nil && !l.waiting {
		l.waits++
	}
	if l.waiting = wait != nil; l.waits > 1 {
		return nil
	}
	return wait
}

func newReader(c *catalog.Catalog, seen *Observations) *reader {
	return &reader{
		catalog: c, seen: seen, outputs: map[resource.ID]*latch{}, undeclared: map[resource.ID]bool{},
		gates: map[string]*gate{}, gatesOf: map[resource.ID]map[string]bool{},
	}
}

// succeed spares the reads that previous made from waiting again, until done is called.
func (r *reader) succeed(previous *reader) (done func()) {
	r.inherited = previous.gates
	return func() { r.inherited = nil }
}

// notRun says why a resource has no report above since that can be trusted, or is nil.
func (r *reader) notRun(id resource.ID, since int) *value.Unknown {
	spec, hold := r.catalog.Standing(id)
	switch last := r.seen.reports[id]; {
	case hold != nil && hold.Reason != value.Pending:
		return value.Unknownf(value.Unavailable, "%s is held", id)
	case hold != nil || last.serial <= since || last.Spec != spec:
		return value.Unknownf(value.Pending, "waiting for %s", id)
	case r.seen.mode.DryRun && (last.Outcome == report.Drifted || last.Outcome == report.Pending):
		return value.Unknownf(value.Pending, "not known until %s has been applied", id)
	}
	return nil
}

func (r *reader) failure(id resource.ID) *value.Unknown {
	if r.seen.reports[id].Outcome == report.Failed {
		return value.Unknownf(value.Unavailable, "%s failed", id)
	}
	return nil
}

func (r *reader) Outputs(id resource.ID) value.Value {
	if r.outputs[id] == nil {
		r.outputs[id] = &latch{}
		r.seen.addReader(id, 1)
	}
	if delete(r.undeclared, id); !r.catalog.Declares(id) {
		if r.undeclared[id] = true; r.catalog.MayDeclare(id) != nil {
			return value.Unknownf(value.Pending, "waiting for the held statement that may declare %s", id).Value()
		}
		return value.Unknownf(value.Absent, "%s is not declared", id).Value()
	}
	last, wait := r.seen.reports[id], r.notRun(id, 0)
	if id.Kind == fleet.ElectionKind && !last.Outputs.IsNull() {
		// The engine keeps these true, whether the election is held or has changed.
		return last.Outputs
	}
	switch passed := r.outputs[id].pass(r.round, wait); {
	case passed != nil || wait != nil && last.Outputs.IsNull():
		return wait.Value()
	case !last.Outputs.IsNull():
		// A resource that fails may still have something to say, as a probe does.
		return last.Outputs
	case last.Outcome == report.Failed:
		return r.failure(id).Value()
	}
	absent := value.Unknownf(value.Absent, "%s has no outputs, since it has never had to run", id)
	absent.Hint = "give a default with ??"
	return absent.Value()
}

func (r *reader) ReleaseOutputs(id resource.ID) {
	if r.outputs[id] != nil {
		delete(r.outputs, id)
		delete(r.undeclared, id)
		r.seen.addReader(id, -1)
	}
}

func (r *reader) PathState(path string) lang.PathState {
	if r.seen.mode.Detached {
		return lang.PathState{}
	}
	g := r.gates[path]
	if g == nil {
		g = &gate{}
		r.gates[path] = g
	}
	writers, watched := r.catalog.Writers(path)
	if !slices.Equal(g.writers, writers) {
		r.setWriters(path, writers)
		if old := r.inherited[path]; old != nil && slices.Equal(old.writers, writers) {
			g.since = old.since
		} else {
			// An earlier report says nothing of drift since, which this read must not pass on.
			g.since = r.seen.renew(writers)
		}
	}
	var wait *value.Unknown
	for _, writer := range writers {
		cause := r.notRun(writer, g.since)
		if cause == nil {
			cause = r.failure(writer)
		}
		if cause != nil && cause.Reason != value.Pending && r.catalog.Declaration(writer).Exporter != "" {
			// Another node's bad export must not hold this program, which reads what is there.
			cause, watched = nil, false
		}
		if cause != nil && (wait == nil || cause.Reason != value.Pending) {
			wait = cause
		}
	}
	g.state = lang.PathState{Managed: watched, ManagedBeneath: slices.ContainsFunc(writers, r.writesBeneath), Wait: g.pass(r.round, wait)}
	return g.state
}

func (r *reader) writesBeneath(id resource.ID) bool {
	spec, _ := r.catalog.Standing(id)
	return spec.Relations.Tree
}

func (r *reader) setWriters(path string, writers []resource.ID) {
	g := r.gates[path]
	for _, writer := range g.writers {
		r.seen.addReader(writer, -1)
		if delete(r.gatesOf[writer], path); len(r.gatesOf[writer]) == 0 {
			delete(r.gatesOf, writer)
		}
	}
	for _, writer := range writers {
		r.seen.addReader(writer, 1)
		if r.gatesOf[writer] == nil {
			r.gatesOf[writer] = map[string]bool{}
		}
		r.gatesOf[writer][path] = true
	}
	g.writers = writers
}

func (r *reader) ReleasePath(path string) {
	if r.gates[path] != nil {
		r.setWriters(path, nil)
		delete(r.gates, path)
	}
}

// recheck has an evaluation read again all that follows from a resource that has run.
func (r *reader) recheck(evaluation *lang.Evaluation, id resource.ID) {
	evaluation.RecheckOutputs(id)
	for path := range r.gatesOf[id] {
		evaluation.RecheckPath(path)
	}
}

// follow has an evaluation read again what a change in its own declarations bears on.
func (r *reader) follow(effects catalog.Effects, evaluation *lang.Evaluation) {
	paths := effects.Paths
	for _, id := range effects.Resources {
		evaluation.RecheckOutputs(id)
		for path := range r.gatesOf[id] {
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		g := r.gates[path]
		if g == nil {
			continue
		}
		before := g.state
		if !before.Equal(r.PathState(path)) {
			evaluation.RecheckPath(path)
		}
	}
	if effects.Beneath {
		evaluation.RecheckPaths()
	}
	if effects.Open {
		for id := range r.undeclared {
			evaluation.RecheckOutputs(id)
		}
	}
}

func (r *reader) endRound() { r.round++ }

func (r *reader) close() {
	if r == nil {
		return
	}
	for id := range r.outputs {
		r.ReleaseOutputs(id)
	}
	for path := range r.gates {
		r.ReleasePath(path)
	}
}
