package eval

import (
	"path/filepath"
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/lang/modules"
	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/internal/model/value"
	"tend/resource"
)

// identify evaluates the name of a declaration or reference.
func (e *Evaluator) identify(target *ir.Target, name ir.Expr, in scope) (resource.ID, *value.Unknown) {
	v := e.eval(name, in)
	switch {
	case v.Unknown() != nil:
		return resource.ID{}, v.Unknown()
	case v.IsSecret():
		return resource.ID{}, shownSecret(name, "the name of a "+target.Label())
	}
	id, err := target.ID(v.Str())
	if err != nil {
		return resource.ID{}, blame(unknown(value.Invalid, name, "%v", err), v)
	}
	return id, nil
}

func shownSecret(at ir.Expr, where string) *value.Unknown {
	u := unknown(value.Invalid, at, "a secret cannot be %s", where)
	u.Hint = "names show in logs and status"
	return u
}

func (e *Evaluator) runResource(s *site, stmt *ir.Resource) outcome {
	switch stmt.Verb {
	case ir.Export:
		return e.runExport(s, stmt)
	case ir.Collect:
		return e.runCollect(s, stmt)
	}
	id, unnamed := e.identify(stmt.Target, stmt.Name, scope{frame: s.frame})
	earlier := s.resource()
	if unnamed == nil && earlier == nil {
		unnamed = e.makeRoom(stmt.Name, e.footprintOfOne(stmt.Target))
	}
	if stmt.Target.Component != nil {
		return e.runInstance(s, stmt, id, unnamed)
	}
	fields, edges, cause := e.fields(s, stmt, id)
	if id.Kind == posted.ShareKind {
		fields = undoneByDefault(fields, stmt)
	}
	result := e.conclude(s, worse(worse(e.uncaught(unnamed), cause), s.context.hold))
	if unnamed == nil {
		result.edges = edges
		result.resource = &decl.Resource{ID: id, Span: stmt.Span, Within: s.context.within, Fields: fields, Reads: result.trace.paths()}
	}
	return result
}

func (s *site) resource() *decl.Resource {
	if s.statement == nil {
		return nil
	}
	return s.statement.Resource
}

// runInstance leaves the arguments to be evaluated by whatever inside needs them.
func (e *Evaluator) runInstance(s *site, stmt *ir.Resource, id resource.ID, unnamed *value.Unknown) outcome {
	named := e.traceSoFar()
	fields, edges, cause := e.fields(s, stmt, id)
	result := e.conclude(s, worse(e.uncaught(unnamed), cause))
	if unnamed != nil {
		e.removeChildren(s)
		return result
	}
	result.edges, result.resource = edges, s.resource()
	component := stmt.Target.Component
	if result.resource == nil || result.resource.ID != id {
		e.removeChildren(s)
		e.totalSteps += stepsPerInstance
		s.children = []*site{e.newInstance(s, keyOf(value.Str(id.Name)), stmt)}
	}
	if result.resource == nil || result.resource.ID != id || result.resource.Within != s.context.within {
		result.resource = &decl.Resource{ID: id, Span: stmt.Span, Component: true, Within: s.context.within}
	}
	e.bind(s.children[0].frame, component.Name, value.Str(id.Name), named)
	inner := *s.context.under(result.trace)
	inner.within, inner.fields, inner.hold = result.resource, fields, worse(result.cause, s.context.hold)
	result.inner = &inner
	return result
}

func (e *Evaluator) newInstance(s *site, key string, stmt *ir.Resource) *site {
	body := e.newBody(s, key, stmt.Target.Component.Body, nil)
	for _, field := range stmt.Fields {
		if field.Role == ir.Argument {
			c := &body.frame.cells[field.Slot]
			c.expr, c.frame = field.Value, s.frame
		}
	}
	return body
}

// fields evaluates all that it can of a declaration's body, and adds what instances pass down.
func (e *Evaluator) fields(s *site, stmt *ir.Resource, id resource.ID) (fields []decl.Field, edges []decl.Edge, cause *value.Unknown) {
	in := scope{frame: s.frame}
	if stmt.Target.Kind != nil {
		fields = make([]decl.Field, 0, len(stmt.Fields)+len(s.context.fields))
	}
	for i := range stmt.Fields {
		switch field := &stmt.Fields[i]; field.Role {
		case ir.Argument:
		case ir.Plain, ir.SourcePath, ir.While:
			v := e.fieldValue(field, in)
			if cause = worse(cause, e.uncaught(v.Unknown())); v.Unknown() != nil || v.IsNull() {
				continue
			}
			fields = append(fields, decl.Field{Name: field.Name, Value: withoutLiteralOrigin(v), Span: field.Span})
		default:
			refs, u := e.references(field.Value, in)
			cause = worse(cause, e.uncaught(u))
			for _, ref := range refs {
				edges = append(edges, fieldEdge(field, value.Ref{ID: id}, ref))
			}
		}
	}
	fields = inherit(fields, s.context.fields)
	return fields, append(edges, electionEdges(fields, id)...), cause
}

func (e *Evaluator) fieldValue(field *ir.Field, in scope) value.Value {
	v := e.eval(field.Value, in)
	switch {
	case v.IsSecret() && field.Crosses:
		return crossingSecret(field)
	case v.IsSecret() && slices.Contains([]string{"tags", "lock", "while", ir.Allow}, field.Name):
		return shownSecret(field.Value, "in "+field.Name).Value()
	case field.Role == ir.SourcePath:
		return absolute(field.Value, v, in.frame.block.Module.Dir)
	case field.Role != ir.While || v.IsNull() || v.Unknown() != nil:
		return v
	case v.Ref().Kind != fleet.ElectionKind:
		return invalid(field.Value, "while must be a reference to an election, not %s", v)
	case v.Ref().Optional:
		return invalid(field.Value, "while needs its election to be declared, so the reference takes no ?")
	}
	return value.Str(v.Ref().Name)
}

// inherit adds the fields that are passed down. The inner ones win, but tags add up.
func inherit(fields, passed []decl.Field) []decl.Field {
	for _, outer := range passed {
		switch i := slices.IndexFunc(fields, func(f decl.Field) bool { return f.Name == outer.Name }); {
		case i < 0:
			fields = append(fields, outer)
		case outer.Name == "tags":
			tags := slices.Concat(asList(outer.Value), asList(fields[i].Value))
			slices.SortFunc(tags, value.Compare)
			fields[i].Value = value.List(slices.CompactFunc(tags, value.Identical)...)
		}
	}
	return fields
}

func asList(v value.Value) []value.Value {
	if v.Kind() == value.ListKind {
		return v.Items()
	}
	return []value.Value{v}
}

// absolute resolves a path, or a list of them, against the file in which it was written, or else dir.
func absolute(at ir.Expr, v value.Value, dir string) value.Value {
	if v.Kind() == value.ListKind {
		paths := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			if paths[i] = absolute(at, item, dir); paths[i].Unknown() != nil {
				return paths[i]
			}
		}
		return value.List(paths...)
	}
	if v.Str() == "" || filepath.IsAbs(v.Str()) {
		return v
	}
	if from := v.Origin(); from != nil && from.Literal {
		dir = filepath.Dir(from.File)
	}
	path, err := modules.Join(dir, v.Str())
	if err != nil {
		return invalid(at, "%v", err)
	}
	return concealIf(v.IsSecret(), value.Str(path))
}

// withoutLiteralOrigin keeps others from taking a source for the data file that v came from.
func withoutLiteralOrigin(v value.Value) value.Value {
	if from := v.Origin(); from != nil && from.Literal {
		return v.WithOrigin(nil)
	}
	return v
}
