package eval

import (
	"tend/internal/lang/ir"
	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/value"
	"tend/resource"
)

func fieldEdge(field *ir.Field, self, other value.Ref) decl.Edge {
	edge := decl.Edge{From: self, To: other, Refresh: field.Role == ir.Notify || field.Role == ir.Subscribe, Span: field.Span}
	if field.Role == ir.After || field.Role == ir.Subscribe {
		edge.From, edge.To = other, self
	}
	return edge
}

// references gives one end of an edge. Of a list that is written out, it gives those that are known.
func (e *Evaluator) references(end ir.Expr, in scope) (refs []value.Ref, cause *value.Unknown) {
	list, ok := end.(*ir.List)
	if !ok {
		v := e.eval(end, in)
		if cause = e.spend(end, v.Size()/bytesPerStep); cause != nil {
			return nil, cause
		}
		return appendRefs(nil, end, v)
	}
	for _, item := range list.Items {
		more, u := e.references(item, in)
		refs, cause = append(refs, more...), worse(cause, u)
	}
	return refs, cause
}

func appendRefs(refs []value.Ref, at ir.Expr, v value.Value) (_ []value.Ref, cause *value.Unknown) {
	switch v.Kind() {
	case value.RefKind:
		return append(refs, v.Ref()), nil
	case value.NullKind, value.UnknownKind:
		return refs, v.Unknown()
	case value.ListKind:
		for _, item := range v.Items() {
			if refs, cause = appendRefs(refs, at, item); cause != nil {
				break
			}
		}
		return refs, cause
	}
	return refs, mismatch(at, v, "a reference").Unknown()
}

// runChain passes over an empty list, so that what is on either side of it stays in order.
func (e *Evaluator) runChain(s *site, stmt *ir.Chain) outcome {
	// An edge takes far more memory than a step otherwise does.
	const stepsPerEdge = 8
	var edges []decl.Edge
	var cause *value.Unknown
	var previous []value.Ref
	refresh := true
	for i, end := range stmt.Ends {
		refs, u := e.references(end, scope{frame: s.frame})
		if u == nil {
			u = e.spend(end, int64(len(previous))*int64(len(refs))*stepsPerEdge)
		}
		if u != nil && u.Reason == value.Invalid {
			refs = nil
		}
		cause = worse(cause, e.uncaught(u))
		if i > 0 {
			arrow := stmt.Arrows[i-1]
			refresh = refresh && arrow.Refresh
			for _, from := range previous {
				for _, to := range refs {
					edges = append(edges, decl.Edge{From: from, To: to, Refresh: refresh, Span: arrow.Span})
				}
			}
		}
		if len(refs) > 0 || u != nil {
			previous, refresh = refs, true
		}
	}
	result := e.conclude(s, cause)
	result.edges = edges
	return result
}

// electionEdges gives the edge that a while field implies, which is like that of reading the election's outputs.
func electionEdges(fields []decl.Field, self resource.ID) []decl.Edge {
	for _, field := range fields {
		if field.Name == "while" {
			election := resource.ID{Kind: fleet.ElectionKind, Name: field.Value.Str()}
			return []decl.Edge{{From: value.Ref{ID: election}, To: value.Ref{ID: self}, Reads: true, Span: field.Span}}
		}
	}
	return nil
}
