package daemon

import (
	"slices"

	"tend/engine"
	"tend/engine/resource"
	"tend/internal/catalog"
	"tend/internal/report"
	"tend/internal/value"
	"tend/lang"
)

// observations is what the engine has reported of the resources that programs read.
type observations struct {
	// dryRun is set when a drifted resource's changes are only planned, so that what follows from them is pending.
	dryRun bool
	// detached is set when no engine runs, so that paths are read as they are.
	detached bool

	readers map[resource.ID]int
	reports map[resource.ID]engine.Report
	// told has the resources that the engine observes, and untold those whose readers came or went since.
	told, untold map[resource.ID]bool
}

func newObservations() *observations {
	return &observations{
		readers: map[resource.ID]int{}, reports: map[resource.ID]engine.Report{},
		told: map[resource.ID]bool{}, untold: map[resource.ID]bool{},
	}
}

func (o *observations) addReader(id resource.ID, change int) {
	o.untold[id] = true
	if o.readers[id] += change; o.readers[id] == 0 {
		delete(o.readers, id)
	}
}

// tell adds to an update what the engine must start and stop observing.
func (o *observations) tell(update *engine.Update) {
	for id := range o.untold {
		switch wanted := o.readers[id] > 0; {
		case wanted && !o.told[id]:
			o.told[id] = true
			update.Observe = append(update.Observe, id)
		case !wanted && o.told[id]:
			delete(o.told, id)
			delete(o.reports, id)
			update.Ignore = append(update.Ignore, id)
		}
	}
	clear(o.untold)
	for _, id := range update.Removed {
		delete(o.reports, id)
	}
}

// wait says why what a resource produces is not there to read, or is nil.
func (o *observations) wait(id resource.ID) *value.Unknown {
	switch outcome := o.reports[id].Outcome; {
	case outcome == "":
		return value.Unknownf(value.Pending, "waiting for %s", id)
	case outcome == report.Failed:
		return value.Unknownf(value.Unavailable, "%s failed", id)
	case o.dryRun && (outcome == report.Drifted || outcome == report.Pending):
		return value.Unknownf(value.Pending, "not known until %s has been applied", id)
	}
	return nil
}

// reader answers one evaluation's questions about resources.
type reader struct {
	catalog *catalog.Catalog
	seen    *observations
	outputs map[resource.ID]bool
	// gates has each path that is read, with the resources that write it.
	gates map[string][]resource.ID
	// gatesOf finds the paths that wait for a resource.
	gatesOf map[resource.ID]map[string]bool
	// flips counts how often each path has become managed, or ceased to be, in this round.
	flips map[string]int
}

func newReader(c *catalog.Catalog, seen *observations) *reader {
	return &reader{
		catalog: c, seen: seen, outputs: map[resource.ID]bool{}, gates: map[string][]resource.ID{},
		gatesOf: map[resource.ID]map[string]bool{}, flips: map[string]int{},
	}
}

func (r *reader) Outputs(id resource.ID) value.Value {
	if !r.outputs[id] {
		r.outputs[id] = true
		r.seen.addReader(id, 1)
	}
	if !r.catalog.Declares(id) {
		if cause := r.catalog.MayDeclare(id); cause != nil {
			return value.Unknownf(value.Pending, "waiting for the held statement that may declare %s", id).Value()
		}
		return value.Unknownf(value.Absent, "%s is not declared", id).Value()
	}
	outputs := r.seen.reports[id].Outputs
	// A resource that fails may still have something to say, as a probe does.
	if wait := r.seen.wait(id); wait != nil && (wait.Reason == value.Pending || outputs.IsNull()) {
		return wait.Value()
	}
	if outputs.IsNull() {
		absent := value.Unknownf(value.Absent, "%s has no outputs, since it has never had to run", id)
		absent.Hint = "give a default with ??"
		return absent.Value()
	}
	return outputs
}

func (r *reader) ReleaseOutputs(id resource.ID) {
	if r.outputs[id] {
		delete(r.outputs, id)
		r.seen.addReader(id, -1)
	}
}

func (r *reader) PathState(path string) lang.PathState {
	if r.seen.detached {
		return lang.PathState{}
	}
	writers := r.catalog.Writers(path)
	if !slices.Equal(r.gates[path], writers) {
		r.ReleasePath(path)
		r.open(path, writers)
	}
	state := lang.PathState{Managed: len(writers) > 0}
	// A resource that is declared only because of what the path holds would
	// come and go for ever if the read waited for it, as in: if fs.exists(p) { file p {…} }.
	if r.flips[path] > 2 {
		return state
	}
	for _, writer := range writers {
		if wait := r.seen.wait(writer); wait != nil && (state.Wait == nil || wait.Reason != value.Pending) {
			state.Wait = wait
		}
	}
	return state
}

func (r *reader) open(path string, writers []resource.ID) {
	r.gates[path] = writers
	if wasManaged := r.flips[path]%2 == 1; wasManaged != (len(writers) > 0) {
		r.flips[path]++
	}
	for _, writer := range writers {
		r.seen.addReader(writer, 1)
		if r.gatesOf[writer] == nil {
			r.gatesOf[writer] = map[string]bool{}
		}
		r.gatesOf[writer][path] = true
	}
}

func (r *reader) ReleasePath(path string) {
	writers := r.gates[path]
	delete(r.gates, path)
	for _, writer := range writers {
		r.seen.addReader(writer, -1)
		if delete(r.gatesOf[writer], path); len(r.gatesOf[writer]) == 0 {
			delete(r.gatesOf, writer)
		}
	}
}

// recheck has an evaluation read again all that follows from one resource.
func (r *reader) recheck(evaluation *lang.Evaluation, id resource.ID) {
	if r.outputs[id] {
		evaluation.RecheckOutputs(id)
	}
	for path := range r.gatesOf[id] {
		evaluation.RecheckPath(path)
	}
}

// recheckAll follows a change in what is declared.
func (r *reader) recheckAll(evaluation *lang.Evaluation) {
	for id := range r.outputs {
		evaluation.RecheckOutputs(id)
	}
	evaluation.RecheckPaths()
}

func (r *reader) endRound() { clear(r.flips) }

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
