package rules

import "tend/internal/lang/ir"

// Scope is a set of the sorts of assert.
type Scope uint8

// The sorts of assert.
const (
	// Each is about one resource at a time, so that any of them can be judged without the others.
	Each Scope = 1 << iota
	// Together is about resources, but needs them all.
	Together
	// Plan is about changes or modules, or about no resource.
	Plan

	All = Each | Together | Plan
)

// survey is what a policy's text tells of its statements.
type survey struct {
	shapes
	statements map[ir.Stmt]traits
	scope      Scope
}

// traits describe a statement, with the ifs and loops around it.
type traits struct {
	// scope has the sorts of the asserts in it.
	scope Scope
	reads inputs
	// loops counts those over lists of the form each, and tangled is set if it follows the lists in any other way.
	loops   int
	tangled bool
	// cond is the form of an assert's condition.
	cond form
}

// stands reports whether a failure remains, whatever is added to the lists.
func (t traits) stands() bool { return !t.tangled && (t.cond == fixed || t.cond == ceiling) }

func surveyOf(code *ir.Program) survey {
	s := survey{shapes: shapes{variables: map[*ir.Var]shape{}, kinds: map[string]bool{}}, statements: map[ir.Stmt]traits{}}
	s.scope = s.block(code.Modules[0].Body, traits{})
	return s
}

func (s *survey) block(block *ir.Block, outer traits) (scope Scope) {
	if block == nil {
		return 0
	}
	for _, stmt := range block.Stmts {
		s.statements[stmt] = s.statement(stmt, outer)
		scope |= s.statements[stmt].scope
	}
	return scope
}

func (s *survey) statement(stmt ir.Stmt, t traits) traits {
	switch stmt := stmt.(type) {
	case *ir.If:
		cond := s.of(stmt.Cond)
		t.reads, t.tangled = t.reads|cond.reads, t.tangled || cond.form != fixed
		t.scope = s.block(stmt.Then, t) | s.block(stmt.Else, t)
	case *ir.For:
		over := s.of(stmt.Over)
		if t.reads |= over.reads; over.form == each && stmt.Loop.Key == nil {
			t.loops++
		} else if over.form != fixed {
			t.tangled = true
		}
		t.scope = s.block(stmt.Body, t)
	case *ir.Expect:
		assert := stmt.Assert.(*ir.Assert)
		cond := s.of(assert.Cond)
		t.reads, t.cond = t.reads|cond.reads, cond.form
		// Its message decides nothing, so it has no say in the sort.
		switch {
		case t.reads != resourceList:
			t.scope = Plan
		case t.loops == 1 && !t.tangled && t.cond == fixed:
			t.scope = Each
		default:
			t.scope = Together
		}
	}
	return t
}

// Has reports whether the policy has an assert of one of these sorts.
func (s *survey) Has(scope Scope) bool { return s.scope&scope != 0 }

// Lists reports whether resources of a kind can matter to the policy.
func (s *survey) Lists(kind string) bool { return s.allKinds || s.kinds[kind] }
