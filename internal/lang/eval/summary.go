package eval

import (
	"tend/internal/lang/ir"
	"tend/internal/model/posted"
	"tend/resource"
)

// summary is what a piece of a program could declare. It does not change once it is made.
type summary struct {
	// uses holds all its kinds, and kinds those that are declared with a computed name.
	uses, kinds map[string]bool
	ids         map[resource.ID]bool
	// bodies are those of the components that it instantiates, which many summaries share.
	bodies []*summary
}

func (m *summary) some(test func(*summary) bool) bool {
	if test(m) {
		return true
	}
	for _, body := range m.bodies {
		if test(body) {
			return true
		}
	}
	return false
}

func (m *summary) mayDeclare(id resource.ID) bool {
	return m.some(func(m *summary) bool { return m.kinds[id.Kind] || m.ids[id] })
}

func (m *summary) names(id resource.ID) bool {
	return m.some(func(m *summary) bool { return m.ids[id] })
}

// mayDeclare is nil if the site could declare nothing.
func (e *Evaluator) mayDeclare(s *site) func(resource.ID) bool {
	if m := e.summaryOf(s); len(m.uses) > 0 {
		return m.mayDeclare
	}
	return nil
}

func (e *Evaluator) summaryOf(s *site) *summary {
	if s.stmt == nil {
		return e.blockSummary(s.frame.block)
	}
	m := e.stmtSummaries[s.stmt]
	if m == nil {
		m = e.summarize([]ir.Stmt{s.stmt})
		e.stmtSummaries[s.stmt] = m
	}
	return m
}

func (e *Evaluator) blockSummary(block *ir.Block) *summary {
	m := e.blockSummaries[block]
	if m == nil {
		m = e.summarize(block.Stmts)
		e.blockSummaries[block] = m
	}
	return m
}

func (e *Evaluator) summarize(stmts []ir.Stmt) *summary {
	m := &summary{uses: map[string]bool{}, kinds: map[string]bool{}, ids: map[resource.ID]bool{}}
	included := map[*summary]bool{}
	declarations(stmts, func(stmt *ir.Resource) {
		if stmt.Verb == ir.Export {
			m.uses[posted.ExportKind], m.kinds[posted.ExportKind] = true, true
			return
		}
		m.uses[stmt.Target.Label()] = true
		if name, literal := stmt.Name.(*ir.Const); literal && stmt.Verb == ir.Declare {
			id, _ := stmt.Target.ID(name.Value.Str()) // The checker has accepted the name.
			m.ids[id] = true
		} else {
			m.kinds[stmt.Target.Label()] = true
		}
		if component := stmt.Target.Component; component != nil {
			e.blockSummary(component.Body).some(func(body *summary) bool {
				if !included[body] {
					included[body], m.bodies = true, append(m.bodies, body)
				}
				return false
			})
		}
	})
	return m
}

// declarations visits those in stmts, in every branch and loop.
func declarations(stmts []ir.Stmt, visit func(*ir.Resource)) {
	for _, stmt := range stmts {
		switch stmt := stmt.(type) {
		case *ir.Resource:
			visit(stmt)
		case *ir.For:
			declarations(stmt.Body.Stmts, visit)
		case *ir.If:
			declarations(stmt.Then.Stmts, visit)
			if stmt.Else != nil {
				declarations(stmt.Else.Stmts, visit)
			}
		}
	}
}
