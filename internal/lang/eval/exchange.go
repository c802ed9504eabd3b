package eval

import (
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/model/confine"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// runExport declares the resource that posts an export, with all that crosses the cluster encoded in its body.
func (e *Evaluator) runExport(s *site, stmt *ir.Resource) outcome {
	kind := stmt.Target.Kind
	exported, unnamed := e.identify(stmt.Target, stmt.Name, scope{frame: s.frame})
	if unnamed == nil {
		if err := confine.CheckName(kind, exported.Name); err != nil {
			unnamed = unknown(value.Invalid, stmt.Name, "%v", err)
		} else if s.resource() == nil {
			unnamed = e.makeRoom(stmt.Name, e.footprintOfOne(stmt.Target))
		}
	}
	id := posted.ExportID(exported)
	fields, edges, cause := e.fields(s, stmt, id)
	if unnamed != nil {
		return e.conclude(s, worse(worse(e.uncaught(unnamed), cause), s.context.hold))
	}
	// The collector fixes the target, so the exporter may leave it out.
	target := confine.Rules()[kind.Name].Target
	cause = worse(cause, judge(stmt, exported, fields, cause == nil && (target == "" || decl.Find(fields, target) != nil)))

	export := posted.Export{Fields: decl.Own(kind, fields), Tags: decl.Texts(valueOf(fields, "tags"))}
	fields = slices.DeleteFunc(fields, func(f decl.Field) bool { return kind.Field(f.Name) != nil })
	edges, export.Edges = splitEdges(edges, id)
	if cause == nil {
		if body, err := export.Encode(); err != nil {
			cause = unknown(value.Invalid, stmt.Name, "%s cannot be exported: %v", exported, err)
		} else if cause = e.build(stmt.Name, int64(len(body))); cause == nil {
			fields = append(fields, decl.Field{Name: posted.BodyField, Value: value.Str(body), Span: stmt.Span})
		}
	}
	result := e.conclude(s, worse(cause, s.context.hold))
	result.edges = edges
	result.resource = &decl.Resource{ID: id, Span: stmt.Span, Within: s.context.within, Fields: undoneByDefault(fields, stmt), Reads: result.trace.paths()}
	return result
}

// splitEdges tells the edges that order a posting from those that cross with it.
func splitEdges(edges []decl.Edge, self resource.ID) (local []decl.Edge, crossing []posted.Edge) {
	for _, edge := range edges {
		switch {
		case edge.From.ID == self && edge.Refresh:
			crossing = append(crossing, posted.Edge{Field: "notify", Other: edge.To.ID})
		case edge.From.ID == self:
			crossing = append(crossing, posted.Edge{Field: "before", Other: edge.To.ID})
		case edge.Refresh:
			crossing = append(crossing, posted.Edge{Field: "subscribe", Other: edge.From.ID})
		default:
			local = append(local, edge)
		}
	}
	return local, crossing
}

// runCollect declares a collector. Held, it is like an if: what it would declare is unknown.
func (e *Evaluator) runCollect(s *site, stmt *ir.Resource) outcome {
	pattern, cause := e.identify(stmt.Target, stmt.Name, scope{frame: s.frame})
	if err := confine.CheckPattern(pattern.Name); err != nil {
		cause = unknown(value.Invalid, stmt.Name, "%v", err)
	}
	fields, edges, unknownField := e.fields(s, stmt, resource.ID{})
	if cause == nil {
		cause = worse(judge(stmt, pattern, fields, false), checkAllowed(stmt.Target.Kind, fields))
	}
	result := e.conclude(s, worse(worse(e.uncaught(cause), unknownField), s.context.hold))
	if result.cause != nil {
		// An edge that leads to a held statement would be taken for something that it reads.
		result.edges = slices.DeleteFunc(edges, func(edge decl.Edge) bool { return edge.To == value.Ref{} })
		return result
	}
	collector := &decl.Collector{
		Kind: pattern.Kind, Pattern: pattern.Name, Span: stmt.Span, Within: s.context.within, Reads: result.trace.paths(),
		Tagged: decl.Texts(valueOf(fields, ir.Tagged)), Allow: decl.Texts(valueOf(fields, ir.Allow)), Labels: map[string]string{},
	}
	for key, label := range valueOf(fields, ir.Labels).All() {
		collector.Labels[key.Str()] = label.Str()
	}
	collector.Fields = undoneByDefault(slices.DeleteFunc(fields, func(f decl.Field) bool {
		return f.Name == ir.Tagged || f.Name == ir.Labels || f.Name == ir.Allow
	}), stmt)
	result.collector, result.edges = collector, edges
	return result
}

func checkAllowed(kind *schema.Kind, fields []decl.Field) *value.Unknown {
	for _, word := range decl.Texts(valueOf(fields, ir.Allow)) {
		if hint, err := confine.CheckAllowed(kind, word); err != nil {
			return &value.Unknown{Reason: value.Invalid, Diagnostic: diag.Diagnostic{Span: decl.Find(fields, ir.Allow).Span, Message: err.Error(), Hint: hint}}
		}
	}
	return nil
}

// judge gives the first fault that the statement's kind finds in its fields, or nil.
func judge(stmt *ir.Resource, id resource.ID, fields []decl.Field, whole bool) *value.Unknown {
	own := decl.Own(stmt.Target.Kind, fields)
	faults := decl.Faults(stmt.Target.Kind, id.Name, own, whole)
	if len(faults) == 0 {
		return nil
	}
	fault := decl.Discreet(faults[0], own)
	u := value.Unknownf(value.Invalid, "%s: %s", id, fault)
	u.Span, u.Hint = stmt.Span, fault.Hint
	if field := decl.Find(fields, fault.Field); field != nil {
		u.Span = field.Span
		return blame(u, field.Value)
	}
	return u
}

func valueOf(fields []decl.Field, name string) value.Value {
	if field := decl.Find(fields, name); field != nil {
		return field.Value
	}
	return value.Null()
}

// undoneByDefault is for what is posted or collected, which must not outlast its reason.
func undoneByDefault(fields []decl.Field, stmt *ir.Resource) []decl.Field {
	if decl.Find(fields, "on_remove") != nil {
		return fields
	}
	return append(fields, decl.Field{Name: "on_remove", Value: value.Str("undo"), Span: stmt.Span})
}

func crossingSecret(field *ir.Field) value.Value {
	u := unknown(value.Invalid, field.Value, "%s holds a secret, which cannot cross the cluster", field.Name)
	u.Hint = "every node can read exports and shares; give the secret to the nodes that need it in an encrypted file"
	return u.Value()
}
