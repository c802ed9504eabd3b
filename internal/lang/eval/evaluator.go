// Package eval evaluates a checked program, and keeps the result up to date as its inputs change.
//
// Variables are cells, computed on demand and remembered. Statement instances
// are sites. Whichever of them read something that can change is linked to it;
// the rest keep no bookkeeping. A change marks only its direct readers, so an
// equal value stops the spread. The package does no I/O.
package eval

import (
	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/model/decl"
	"tend/internal/model/value"
	"tend/resource"
)

// Evaluator is one evaluation of a program. It is for one goroutine.
type Evaluator struct {
	program *ir.Program
	node    *builtin.Node
	vars    value.Value
	// static is set when live inputs will never arrive.
	static bool
	limits Limits

	modules []*frame
	graph
	budget
	registry

	sources map[builtin.Source]*Input
	outputs map[resource.ID]*Input
	// wanted and unwanted are the inputs that gained their first reader, or lost their last.
	wanted, unwanted []*Input

	// touched lists the sites whose statement may differ from what was last reported.
	touched        []*site
	blockSummaries map[*ir.Block]*summary
	stmtSummaries  map[ir.Stmt]*summary
	// observed is nil, except in a test.
	observed map[*site]Observation
	// examiner is nil, except in a policy.
	examiner Examiner
	// Runs counts the variables and statements evaluated so far.
	Runs int
}

// New makes an evaluator, which does nothing until Step.
func New(program *ir.Program, node *builtin.Node, static bool, limits Limits) *Evaluator {
	e := &Evaluator{
		program:        program,
		node:           node,
		static:         static,
		limits:         limits,
		sources:        map[builtin.Source]*Input{},
		outputs:        map[resource.ID]*Input{},
		blockSummaries: map[*ir.Block]*summary{},
		stmtSummaries:  map[ir.Stmt]*summary{},
		vars:           node.Own(builtin.FlagValues("var", node.Vars)),
		registry:       newRegistry(),
		budget:         budget{footprints: map[*ir.Block]footprint{}},
	}
	e.capacity.settable = true
	return e
}

// Step brings the evaluation up to date with its inputs, and says what has changed.
func (e *Evaluator) Step() []decl.Change {
	e.renewBudget()
	e.revision++
	if e.modules == nil {
		e.start()
	}
	for e.drain(); e.commitRegistry(); e.drain() {
		e.revision++
	}
	e.releaseOrphans()
	return e.changes()
}

func (e *Evaluator) start() {
	sites := make([]*site, len(e.program.Modules))
	for i, module := range e.program.Modules {
		key := "import " + module.Key
		if i == len(sites)-1 {
			key = "main"
		}
		sites[i] = e.newBody(nil, key, module.Body, nil)
		sites[i].context = &enclosure{root: module}
		e.modules = append(e.modules, sites[i].frame)
	}
	for _, s := range sites {
		e.runSite(s)
	}
}

func (e *Evaluator) changes() []decl.Change {
	changes := make([]decl.Change, 0, len(e.touched))
	for _, s := range e.touched {
		s.touched = false
		if !s.reported.Equal(s.statement) {
			changes = append(changes, decl.Change{Site: s.Site, Statement: s.statement})
			s.reported = s.statement
		}
		s.statement = s.reported
	}
	e.touched = nil
	return changes
}

// Input is a source, or the outputs of a resource, that the program reads.
type Input struct {
	// Source is nil for a resource's outputs.
	Source   builtin.Source
	Resource resource.ID
	// Live is clear for a file that is part of the program.
	Live bool

	cell      cell
	announced bool
	// concealed is set if a secret may have gone into naming the source.
	concealed bool
}

// Demand lists the inputs that the program has begun to read, and those it no longer reads.
func (e *Evaluator) Demand() (added, dropped []*Input) {
	for _, in := range append(e.wanted, e.unwanted...) {
		switch read := len(in.cell.readers) > 0; {
		case read && !in.announced:
			in.announced = true
			added = append(added, in)
		case read:
		default:
			e.forget(in)
			if in.announced {
				in.announced = false
				dropped = append(dropped, in)
			}
		}
	}
	e.wanted, e.unwanted = nil, nil
	return added, dropped
}

func (e *Evaluator) forget(in *Input) {
	if in.Source != nil {
		delete(e.sources, in.Source)
	} else {
		delete(e.outputs, in.Resource)
	}
}

// Set gives an input its value for the next Step, and reports whether that is a change.
func (e *Evaluator) Set(in *Input, v value.Value) bool {
	if u := v.Unknown(); u != nil {
		external := *u
		external.External = true
		v = external.Value()
	}
	changed := e.assign(&in.cell, v, nil)
	if changed {
		e.markReaders(&e.capacity)
	}
	return changed
}

func (e *Evaluator) newInput(in *Input, what string) *Input {
	pending := value.Unknownf(value.Pending, "waiting for %s", what)
	pending.External = true
	in.cell = cell{value: pending.Value(), settable: true, input: in}
	e.wanted = append(e.wanted, in)
	return in
}

func (e *Evaluator) readSource(source builtin.Source) value.Value {
	if e.examiner != nil {
		return e.examiner.Read(source)
	}
	in := e.sources[source]
	if in == nil {
		bundled, ok := source.(builtin.BundledSource)
		in = e.newInput(&Input{Source: source, Live: !ok || !bundled.Bundled()}, source.String())
		e.sources[source] = in
	}
	if e.depend(&in.cell) {
		e.origins = append(e.origins, origin{input: in})
	}
	return in.cell.value
}

func (e *Evaluator) readOutputs(id resource.ID) value.Value {
	in := e.outputs[id]
	if in == nil {
		in = e.newInput(&Input{Resource: id, Live: true}, "the outputs of "+id.String())
		e.outputs[id] = in
	}
	e.depend(&in.cell)
	return in.cell.value
}
