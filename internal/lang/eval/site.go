package eval

import (
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// site is an instance of a statement, or of a body if stmt is nil.
type site struct {
	// Site is apart from the rest, since it outlasts a site that is pruned.
	*decl.Site
	stmt ir.Stmt
	// frame is a body's own, and for a statement that of its body.
	frame    *frame
	context  *enclosure
	children []*site
	watcher  *watcher

	statement, reported *decl.Statement
	depth               int32
	// rounds counts those of a loop, pruned or not.
	rounds  int32
	touched bool
	// enclosedByFixed is set if the sites around it are fixed, pruned once it has lost children so, and standsIn if it replaces one.
	enclosedByFixed, pruned, standsIn bool
}

// frame holds the variables of one instance of a block.
type frame struct {
	block  *ir.Block
	parent *frame
	site   *site
	// loop is the for statement of which it is a round, or nil.
	loop  *site
	cells []cell
}

// enclosure is what the statements around a site pass down to it. It never changes.
type enclosure struct {
	// root is the module at whose top level it all starts.
	root    *ir.Module
	live    bool
	outputs []outputRead
	within  *decl.Resource
	// fields are the common fields of instances; hold is why some are unknown.
	fields []decl.Field
	hold   *value.Unknown
}

func (c *enclosure) equal(other *enclosure) bool {
	return c == other || other != nil && c.live == other.live && c.within == other.within && c.hold.Equal(other.hold) &&
		slices.Equal(c.outputs, other.outputs) && decl.SameFields(c.fields, other.fields)
}

// under adds a condition that was computed from t.
func (c *enclosure) under(t *trace) *enclosure {
	if !t.isLive() {
		return c
	}
	inner := *c
	inner.live, inner.outputs = true, t.outputs(c.outputs)
	return &inner
}

func (e *Evaluator) newSite(parent *site, key string) *site {
	e.used.sites++
	s := &site{Site: &decl.Site{Key: key}, enclosedByFixed: parent == nil}
	if parent != nil {
		s.Parent, s.depth = parent.Site, parent.depth+1
	}
	return s
}

func (e *Evaluator) newStatement(body *site, stmt ir.Stmt) *site {
	s := e.newSite(body, stmt.Head().Key)
	s.stmt, s.frame = stmt, body.frame
	return s
}

func (e *Evaluator) newBody(parent *site, key string, block *ir.Block, outer *frame) *site {
	s := e.newSite(parent, key)
	s.frame = &frame{block: block, parent: outer, site: s, cells: make([]cell, len(block.Vars))}
	for i, v := range block.Vars {
		c := &s.frame.cells[i]
		c.expr, c.variable, c.frame, c.home = v.Value, v, s.frame, s.frame
	}
	return s
}

// outcome is what one run of a site found.
type outcome struct {
	resource  *decl.Resource
	collector *decl.Collector
	edges     []decl.Edge
	cause     *value.Unknown
	trace     *trace
	// inner is what it passes down, if that is more than its own condition.
	inner *enclosure
}

func (e *Evaluator) runSite(s *site) {
	outer := e.beginRun(s, "")
	e.totalSteps += stepsPerSite
	var result outcome
	switch stmt := s.stmt.(type) {
	case nil:
		result = e.runBody(s)
	case *ir.Resource:
		result = e.runResource(s, stmt)
	case *ir.Chain:
		result = e.runChain(s, stmt)
	case *ir.If:
		result = e.runIf(s, stmt)
	case *ir.For:
		result = e.runFor(s, stmt)
	case *ir.Check:
		result.cause = e.load(stmt.Var, scope{frame: s.frame}).Unknown()
		result.trace = e.traceSoFar()
	case *ir.Probe:
		result = e.runProbe(s, stmt)
	case *ir.Given:
		e.observe(s, stmt.Value)
	case *ir.Expect:
		e.observe(s, stmt.Assert)
	}
	s.watcher = e.endRun(outer, s.watcher, watcher{site: s, depth: s.depth})
	e.publish(s, e.statementOf(s, result))
	e.trackOpen(s, result)

	if len(s.children) > 0 && result.inner == nil {
		result.inner = s.context.under(result.trace)
	}
	fixed := s.enclosedByFixed && s.watcher == nil
	for _, child := range s.children {
		if !result.inner.equal(child.context) {
			child.context, child.enclosedByFixed = result.inner, fixed
			e.runSite(child)
		}
	}
	if fixed && len(s.children) > 0 {
		e.prune(s)
	}
}

func (e *Evaluator) traceSoFar() *trace { return traceOf(e.origins[e.current.origins:], nil) }

// conclude ends the reading of a statement's own expressions, whose worst unknown is cause.
func (e *Evaluator) conclude(s *site, cause *value.Unknown) outcome {
	result := outcome{cause: e.uncaught(cause), trace: e.traceSoFar()}
	if result.trace.isLive() {
		result.cause = worse(result.cause, e.failedAssert(s, s.context.root, result.trace))
		result.cause = worse(result.cause, e.failedAssert(s, s.frame.block.Module, result.trace))
	}
	return result
}

// failedAssert finds a top-level assert that does not hold, and read a live input that is in t.
func (e *Evaluator) failedAssert(s *site, module *ir.Module, t *trace) *value.Unknown {
	if module.Failed == nil {
		return nil
	}
	cells := e.modules[module.Index].cells
	involved := func(v *ir.Var) *value.Unknown {
		c := &cells[v.Slot]
		e.freshen(c)
		if e.depend(c); !c.trace.sharesLiveInput(t) {
			return nil
		}
		return c.value.Unknown()
	}
	var cause *value.Unknown
	_, isIf := s.stmt.(*ir.If)
	_, isFor := s.stmt.(*ir.For)
	encloses := isIf || isFor
	if involved(module.Failed) != nil {
		for _, assert := range module.Failed.Value.(*ir.Asserts).Vars {
			// An assert that asks what is declared must not take away the declarations.
			if u := involved(assert); u != nil && (!encloses || !cells[assert.Slot].trace.readsDeclarations()) {
				cause = worse(cause, u)
			}
		}
	}
	return cause
}

func (e *Evaluator) runBody(s *site) outcome {
	var result outcome
	block := s.frame.block
	if block.Gate != nil {
		for _, assert := range block.Gate.Value.(*ir.Asserts).Vars {
			result.cause = worse(result.cause, e.read(&s.frame.cells[assert.Slot]).Unknown())
		}
		result.trace = e.traceSoFar()
	}
	switch {
	case result.cause != nil:
		e.removeChildren(s)
	case s.children == nil:
		s.children = make([]*site, len(block.Stmts))
		for i, stmt := range block.Stmts {
			s.children[i] = e.newStatement(s, stmt)
		}
	}
	return result
}

const elseKey = "else"

func (e *Evaluator) runIf(s *site, stmt *ir.If) outcome {
	cond := e.eval(stmt.Cond, scope{frame: s.frame})
	result := e.conclude(s, cond.Unknown())
	block, key := stmt.Else, elseKey
	if cond.Bool() {
		block, key = stmt.Then, "then"
	}
	if result.cause != nil || block == nil {
		e.removeChildren(s)
	} else if s.children == nil || s.children[0].frame.block != block {
		e.removeChildren(s)
		s.children = []*site{e.newBody(s, key, block, s.frame)}
	}
	return result
}

func (e *Evaluator) runProbe(s *site, stmt *ir.Probe) outcome {
	cause := e.uncaught(e.load(stmt.Var, scope{frame: s.frame}).Unknown())
	// No live input arrives in a static evaluation, so none is to blame for an error there.
	if certain := e.static && cause != nil && cause.Reason != value.Pending; !certain && e.traceSoFar().isLive() {
		e.reads = e.reads[:e.current.reads]
		return outcome{}
	}
	return outcome{cause: cause}
}

func (e *Evaluator) removeChildren(s *site) {
	for _, child := range s.children {
		e.remove(child)
	}
	s.children = nil
}

func (e *Evaluator) remove(s *site) {
	e.used.sites--
	e.removeChildren(s)
	e.unlink(s.watcher)
	s.watcher = nil
	e.publish(s, nil)
	e.trackOpen(s, outcome{})
}

func (e *Evaluator) publish(s *site, statement *decl.Statement) {
	if s.statement == nil && statement == nil {
		return
	}
	e.register(s, -1)
	s.statement = statement
	e.register(s, +1)
	if !s.touched {
		s.touched = true
		e.touched = append(e.touched, s)
	}
}

// statementOf is nil if the site declares nothing.
func (e *Evaluator) statementOf(s *site, result outcome) *decl.Statement {
	var to value.Ref
	var reads []outputRead
	if result.resource != nil {
		to.ID, reads = result.resource.ID, s.context.outputs
	} else if result.collector != nil {
		reads = s.context.outputs
	}
	for _, read := range result.trace.outputs(reads) {
		result.edges = append(result.edges, decl.Edge{From: read.of, To: to, Reads: true, Span: read.span})
	}
	if result.resource == nil && result.collector == nil && result.edges == nil && result.cause == nil {
		return nil
	}
	statement := &decl.Statement{Resource: result.resource, Collector: result.collector, Edges: result.edges, Live: s.context.live || result.trace.isLive()}
	if result.cause != nil {
		statement.Hold = &decl.Hold{Cause: explained(s, e.uncaught(result.cause))}
		if result.resource == nil {
			statement.Hold.MayDeclare, statement.Hold.Reads = e.mayDeclare(s), result.trace.paths()
			statement.Hold.Names = e.summaryOf(s).names
		}
	}
	return statement
}

// explained adds how a cause reaches a site: the statement that needs it, and the instances around that.
func explained(s *site, cause *value.Unknown) *value.Unknown {
	noted := *cause
	noted.Notes = slices.Clip(cause.Notes)
	switch s.stmt.(type) {
	case nil, *ir.Probe, *ir.Check:
	default:
		if at := s.stmt.Head().Span; at.File != cause.Span.File || cause.Span.Start < at.Start || cause.Span.End > at.End {
			noted.Notes = append(noted.Notes, diag.Note{Span: at, Message: "needed by this statement"})
		}
	}
	noted.Notes = append(noted.Notes, (&decl.Resource{Within: s.context.within}).Chain()...)
	return &noted
}
