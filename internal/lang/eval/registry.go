package eval

import (
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/decl"
	"tend/internal/model/value"
	"tend/resource"
)

// maxFlips is how often an entry may change in one revision before it is taken to depend on itself.
const maxFlips = 100

// registry tells expressions what is declared: they ask in order to read a
// component's output, or that of an optional reference. It covers only the
// kinds that the program asks about. To its readers it is an input, which is
// updated whenever evaluation comes to rest, until nothing changes.
type registry struct {
	entries map[resource.ID]*entry
	byCell  map[*cell]*entry
	// undeclared holds the entries that are read but have no declaration.
	undeclared map[*entry]bool
	stale      []*entry
	// open holds the sites that are held or live, and could declare something that is asked about.
	open        map[*site]bool
	openChanged bool
	flips       map[*entry]int
	liveTrace   *trace
}

type entry struct {
	id resource.ID
	// cell is true if it is declared, null if not, and unknown if a held statement may declare it.
	cell      cell
	declarers map[*site]bool
	// instance is the frame of a declared component.
	instance *frame
	stale    bool
}

func newRegistry() registry {
	return registry{
		entries:    map[resource.ID]*entry{},
		byCell:     map[*cell]*entry{},
		undeclared: map[*entry]bool{},
		open:       map[*site]bool{},
		flips:      map[*entry]int{},
		liveTrace:  traceOf([]origin{{}}, nil),
	}
}

func (r *registry) entry(id resource.ID) *entry {
	found := r.entries[id]
	if found == nil {
		found = &entry{id: id, declarers: map[*site]bool{}}
		found.cell = cell{settable: true, value: value.Unknownf(value.Pending, "waiting for its declaration").Value()}
		r.entries[id], r.byCell[&found.cell] = found, found
		r.invalidate(found)
	}
	return found
}

func (r *registry) invalidate(en *entry) {
	if !en.stale {
		en.stale, r.stale = true, append(r.stale, en)
	}
}

func (r *registry) releaseEntry(c *cell) {
	if en := r.byCell[c]; en != nil && len(en.declarers) == 0 {
		delete(r.byCell, c)
		delete(r.entries, en.id)
		delete(r.undeclared, en)
	}
}

// register counts a site's resource in, or with -1 out.
func (e *Evaluator) register(s *site, change int) {
	declared := s.resource()
	if declared == nil {
		return
	}
	if !declared.Component {
		e.used.resources += int64(change)
	}
	if !e.program.Tracked[declared.ID.Kind] {
		return
	}
	en := e.entry(declared.ID)
	if e.invalidate(en); change > 0 {
		en.declarers[s] = true
	} else {
		delete(en.declarers, s)
	}
}

func (e *Evaluator) trackOpen(s *site, result outcome) {
	if len(e.program.Tracked) == 0 {
		return
	}
	open := result.trace.isLive() || result.cause != nil
	if stmt, ok := s.stmt.(*ir.Resource); ok && result.resource != nil {
		_, literal := stmt.Name.(*ir.Const)
		open = open && !literal
	}
	open = open && e.summaryOf(s).some(e.declaresTracked)
	if e.openChanged = e.openChanged || open || e.open[s]; open {
		e.open[s] = true
	} else {
		delete(e.open, s)
	}
}

func (e *Evaluator) declaresTracked(m *summary) bool {
	for kind := range e.program.Tracked {
		if m.uses[kind] {
			return true
		}
	}
	return false
}

// commitRegistry shows readers what is declared now, and reports whether they have work to do.
func (e *Evaluator) commitRegistry() bool {
	if e.openChanged {
		for en := range e.undeclared {
			e.invalidate(en)
		}
	}
	stale := e.stale
	e.stale, e.openChanged = nil, false
	for _, en := range stale {
		en.stale = false
		e.update(en)
	}
	if len(e.queue) == 0 {
		clear(e.flips)
	}
	return len(e.queue) > 0
}

func (e *Evaluator) update(en *entry) {
	var v value.Value
	var instance *frame
	var live bool
	delete(e.undeclared, en)
	switch {
	case e.flips[en] > maxFlips:
		v = value.Unknownf(value.Invalid, "whether %s is declared depends on its own outputs", en.id).Value()
		live = en.cell.trace != nil
	case len(en.declarers) > 0:
		v = value.Bool(true)
		instance, live = en.declaration()
	case len(en.cell.readers) == 0:
		e.releaseEntry(&en.cell)
		return
	default:
		e.undeclared[en] = true
		v, live = e.prospect(en.id)
	}
	var t *trace
	if live {
		t = e.liveTrace
	}
	if e.assign(&en.cell, v, t) || instance != en.instance {
		en.instance = instance
		e.markReaders(&en.cell)
		e.flips[en]++
	}
}

// declaration gives the frame of the first instance, if it is a component's, and whether all declarations are live.
func (en *entry) declaration() (instance *frame, live bool) {
	var first *site
	live = true
	for s := range en.declarers {
		live = live && s.statement.Live
		if s.statement.Resource.Component && (first == nil || comesBefore(s, first)) {
			first, instance = s, s.children[0].frame
		}
	}
	return instance, live
}

// prospect tells of something undeclared whether a held statement may yet declare it, or a live one.
func (e *Evaluator) prospect(id resource.ID) (v value.Value, live bool) {
	for s := range e.open {
		if !e.summaryOf(s).mayDeclare(id) {
			continue
		}
		held := s.statement != nil && s.statement.Hold != nil && s.statement.Resource == nil
		live = live || !held || s.statement.Live
		if held && v.IsNull() {
			// The cause is not passed on: ?? would take an absent file for an absent resource.
			v = value.Unknownf(value.Pending, "waiting for a held statement, which may declare %s", id).Value()
		}
	}
	return v, live
}

func comesBefore(a, b *site) bool { return sitePath(a.Site) < sitePath(b.Site) }

func sitePath(s *decl.Site) string {
	var keys []string
	for ; s != nil; s = s.Parent {
		keys = append(keys, s.Key)
	}
	slices.Reverse(keys)
	return strings.Join(keys, " / ")
}

func (e *Evaluator) output(x *ir.Output, in scope) value.Value {
	target := e.eval(x.Ref, in)
	if target.Kind() != value.RefKind {
		return index(x, target, value.Str(x.Name))
	}
	ref := target.Ref()
	if ref.Kind != x.Target.Label() {
		return invalid(x, "expected a reference to a %s, found %s", x.Target.Label(), ref.ID)
	}
	if x.Target.Kind != nil {
		e.origins = append(e.origins, origin{read: outputRead{ref, x.Span}})
	}
	var outputs value.Value
	if component := x.Target.Component; component != nil || ref.Optional {
		en := e.entry(ref.ID)
		switch outputs = e.read(&en.cell); {
		case outputs.IsNull():
			return e.undeclaredOutput(x, ref)
		case component != nil && outputs.Bool():
			return concealIf(target.IsSecret(), e.instanceOutput(en.instance, component.Outputs[x.Name]))
		}
	}
	if outputs.Unknown() == nil {
		outputs = e.readOutputs(ref.ID)
	}
	if u := outputs.Unknown(); u != nil {
		return located(u, x).Value()
	}
	return concealIf(target.IsSecret(), index(x, outputs, value.Str(x.Name)))
}

func (e *Evaluator) undeclaredOutput(x *ir.Output, ref value.Ref) value.Value {
	if ref.Optional {
		return unknown(value.Absent, x, "%s is not declared", ref.ID).Value()
	}
	u := unknown(value.Invalid, x, "%s is not declared", ref.ID)
	u.Hint = "declare it, or write ? after the reference and give a default with ??"
	return u.Value()
}

// instanceOutput is unknown while the instance's asserts do not hold.
func (e *Evaluator) instanceOutput(instance *frame, output *ir.Var) value.Value {
	if gate := instance.block.Gate; gate != nil {
		if v := e.read(&instance.cells[gate.Slot]); v.Unknown() != nil {
			return v
		}
	}
	return e.read(&instance.cells[output.Slot])
}
