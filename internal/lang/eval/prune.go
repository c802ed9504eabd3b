package eval

import (
	"slices"

	"tend/internal/lang/ir"
)

// A site is fixed if neither it nor any site around it has read something that can change. It
// never runs again and is never removed, so the evaluator lets go of it once it has been reported.

// prune drops the children of a fixed site that have no further use.
func (e *Evaluator) prune(s *site) {
	if r := s.resource(); r != nil && e.program.Tracked[r.ID.Kind] {
		// Its outputs are read from its body.
		return
	}
	kept := slices.DeleteFunc(s.children, func(child *site) bool {
		_, observed := e.observed[child]
		held := child.statement != nil && child.statement.Hold != nil
		return child.watcher == nil && len(child.children) == 0 && !observed && !held
	})
	if len(kept) < len(s.children) {
		s.children, s.pruned = append([]*site(nil), kept...), true
	}
}

// standIn makes a site like the child with this key that prune has dropped, or gives nil. It has variables but no values.
func (e *Evaluator) standIn(parent *site, key string) (s *site) {
	defer func(sites int64) { e.used.sites = sites }(e.used.sites)
	switch stmt := parent.stmt.(type) {
	case nil:
		stmts := parent.frame.block.Stmts
		i := slices.IndexFunc(stmts, func(stmt ir.Stmt) bool { return stmt.Head().Key == key })
		if i < 0 {
			return nil
		}
		s = e.newStatement(parent, stmts[i])
	case *ir.If:
		block := stmt.Then
		if key == elseKey {
			block = stmt.Else
		}
		if block == nil {
			return nil
		}
		s = e.newBody(parent, key, block, parent.frame)
	case *ir.For:
		s = e.newRound(parent, key, stmt)
	case *ir.Resource:
		if stmt.Target.Component == nil {
			return nil
		}
		s = e.newInstance(parent, key, stmt)
	default:
		return nil
	}
	s.pruned, s.standsIn = true, true
	return s
}

// Shed takes out of the program the top-level statements that read nothing at all, which in a
// large program are most. Call it after a Step. This evaluation goes on, but no other can start.
func (e *Evaluator) Shed() {
	for _, module := range e.program.Modules {
		var kept []ir.Stmt
		for _, stmt := range module.Body.Stmts {
			if !isConstant(stmt) {
				kept = append(kept, stmt)
			}
		}
		if len(kept) < len(module.Body.Stmts) {
			module.Body.Stmts, e.program.Partial = kept, true
		}
	}
}

func isConstant(stmt ir.Stmt) bool {
	switch stmt := stmt.(type) {
	case *ir.Resource:
		return stmt.Target.Component == nil && !varies(stmt.Name) && !slices.ContainsFunc(stmt.Fields, func(f ir.Field) bool { return varies(f.Value) })
	case *ir.Chain:
		return !slices.ContainsFunc(stmt.Ends, varies)
	}
	return false
}

func varies(x ir.Expr) bool {
	switch x.(type) {
	case *ir.Const:
		return false
	case *ir.Load, *ir.Vars, *ir.Builtin, *ir.Output:
		return true
	}
	return slices.ContainsFunc(ir.Parts(x), varies)
}
