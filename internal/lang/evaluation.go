package lang

import (
	"context"
	"sync/atomic"

	"tend/internal/base/panics"
	"tend/internal/lang/eval"
	"tend/internal/lang/inputs"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

// Resources tells an evaluation what the engine knows.
type Resources interface {
	// Outputs gives a record, or an unknown. It is asked when they are first read, and after RecheckOutputs.
	Outputs(id resource.ID) value.Value
	// ReleaseOutputs says that nothing reads them any more.
	ReleaseOutputs(id resource.ID)
	// PathState is asked before a source that reads path is loaded, and by RecheckPaths.
	PathState(path string) PathState
	// ReleasePath says that no source reads path any more.
	ReleasePath(path string)
}

// PathState says how a read of a path relates to the program's resources.
type PathState = inputs.PathState

// Evaluation is a running program. Its methods are for one goroutine, which
// calls Step and Load by turns until Load reports no change, and again after each wake.
type Evaluation struct {
	evaluator *eval.Evaluator
	inputs    *inputs.Set
	// release lets the program's plugins end.
	release func()
	wake    func()
	// faults is nil while the evaluator is sound.
	faults atomic.Pointer[diag.List]
}

// Evaluate starts an evaluation. wake is called, from any goroutine, when an
// input has gone stale. With no resources the evaluation is static: outputs,
// and sources that are not part of the program, stay pending.
func (p *Program) Evaluate(resources Resources, wake func()) *Evaluation {
	r := p.runtime
	code, faults := p.whole()
	evaluator := eval.New(code, &r.host.Node, resources == nil, r.limits)
	e := &Evaluation{evaluator: evaluator, inputs: inputs.New(evaluator, r.host, r.hub, resources, wake), release: r.plugins.Retain(p.plugins), wake: wake}
	if faults != nil {
		e.faults.Store(&faults)
	}
	return e
}

// Faults is set if the evaluation could not be started, or the evaluator has panicked. It then changes no more, and
// what it has declared may be only a part of the program. It may be called from any goroutine.
func (e *Evaluation) Faults() diag.List {
	if faults := e.faults.Load(); faults != nil {
		return *faults
	}
	return nil
}

// guard gives the evaluator up after a panic, which leaves it half changed. It reports whether the call was made to its end.
func (e *Evaluation) guard(call func()) bool {
	if e.Faults() != nil {
		return false
	}
	err := panics.Catch("the evaluator", call)
	if err != nil {
		e.faults.Store(new(failure(err)))
	}
	return err == nil
}

// Secrets lists those that the program has read. It may be called from any goroutine.
func (e *Evaluation) Secrets() []value.Value { return e.inputs.Secrets() }

// Succeed has reads of managed paths take the value that they have in previous, since the
// host may have drift that is still to be repaired. It lasts until done is called.
func (e *Evaluation) Succeed(previous *Evaluation) (done func()) {
	return e.inputs.Succeed(previous.inputs)
}

// Step says what has changed since the last Step. It does no I/O.
func (e *Evaluation) Step() (changes []decl.Change) {
	e.guard(func() { changes = e.evaluator.Step() })
	return changes
}

// Load reads the inputs that are new or stale as one revision, drops those
// that nothing reads, and reports whether any has changed.
func (e *Evaluation) Load(ctx context.Context) (changed bool) {
	return e.Faults() == nil && e.inputs.Load(ctx)
}

// Busy reports whether a file that the program reads is still being written. It will wake the caller.
func (e *Evaluation) Busy() bool { return e.inputs.Busy() }

// RecheckOutputs has the next Load ask for a resource's outputs again.
func (e *Evaluation) RecheckOutputs(id resource.ID) { e.inputs.RecheckOutputs(id) }

// RecheckPath has the next Load read a path again.
func (e *Evaluation) RecheckPath(path string) { e.inputs.RecheckPath(path) }

// RecheckPaths asks for the state of every path that is read. The next Load reads those whose state has changed.
func (e *Evaluation) RecheckPaths() { e.inputs.RecheckPaths() }

// RecheckListings has the next Load list every folder again.
func (e *Evaluation) RecheckListings() { e.inputs.RecheckListings() }

// Close stops watching, and releases every output, path and plugin.
func (e *Evaluation) Close() {
	e.inputs.Close()
	e.release()
}
