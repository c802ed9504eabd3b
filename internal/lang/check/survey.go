package check

import (
	"maps"
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/view"
)

// Survey is all that the checker has learnt of a program, even of a sketch that is full of errors.
type Survey struct {
	// Code is nil if there are Errors.
	Code   *ir.Program
	Errors diag.List
	c      *checker
}

// Subject is a program to survey. It is a test, a policy, or neither.
type Subject struct {
	Resolved *resolve.Program
	Kinds    *schema.Set
	Builtins []builtin.Module
	Test     *Test
	Policy   bool
}

// finding is the type of an expression, and the type that guided it.
type finding struct{ got, expected *types.Type }

// Survey checks the subject.
func (s Subject) Survey() *Survey {
	c := newChecker(s.Resolved, s.Kinds, s.Builtins)
	if c.test, c.findings = s.Test, map[syntax.Expr]finding{}; s.Policy {
		c.becomePolicy()
	}
	code, errs := c.run()
	return &Survey{code, errs, c}
}

// Reach checks the expressions on a way down the tree that were passed over because of an error around them.
func (s *Survey) Reach(path []syntax.Node) {
	for _, node := range path {
		switch node.(type) {
		case *syntax.Interpolation, *syntax.Paren, *syntax.List, *syntax.Map, *syntax.Record, *syntax.Comprehension, *syntax.Unary,
			*syntax.Binary, *syntax.Member, *syntax.Index, *syntax.Call, *syntax.Lambda, *syntax.Scoped, *syntax.Conditional:
			if _, found := s.c.findings[node]; !found {
				s.c.expr(node, nil)
			}
		}
	}
}

// TypeOf gives nil for an expression that was not checked.
func (s *Survey) TypeOf(e syntax.Expr) *types.Type { return s.c.findings[e].got }

// Expected gives the type that an expression should have, or nil.
func (s *Survey) Expected(e syntax.Expr) *types.Type { return s.c.findings[e].expected }

// TypeOfName gives the type of a defined name, or nil.
func (s *Survey) TypeOfName(name *syntax.Ident) *types.Type { return s.c.typeOfName(name) }

// Referent gives the kind, or else the component, that the refs of a type name. Both are nil if that is not known.
func (s *Survey) Referent(ref *types.Type) (*schema.Kind, *syntax.Component) {
	switch t := s.c.referents[ref]; {
	case t == nil:
		return nil, nil
	case t.component != nil:
		return nil, t.component.node
	default:
		return t.Kind, nil
	}
}

// PolicyFields gives what a policy can read from the refs of a type, and the kinds that they may name.
func (s *Survey) PolicyFields(ref *types.Type) (map[string]*types.Type, []*schema.Kind) {
	kinds := s.c.listed[ref]
	if len(kinds) == 0 {
		kinds = s.c.kinds.Kinds()
	}
	return view.Types(s.c.kinds, kinds), kinds
}

// Origin gives the *syntax.RecordType or *syntax.Record that a record type comes from, or nil.
func (s *Survey) Origin(record *types.Type) syntax.Node {
	for binding, t := range s.c.namedTypes {
		if written, ok := binding.Node.(*syntax.TypeDef).Type.(*syntax.RecordType); ok && t == record {
			return written
		}
	}
	for e, found := range s.c.findings {
		if literal, ok := e.(*syntax.Record); ok && found.got == record && found.expected == nil {
			return literal
		}
	}
	return nil
}

// Components lists them all, whether or not they have instances.
func (s *Survey) Components() (all []*ir.Component) {
	for _, label := range slices.Sorted(maps.Keys(s.c.targets)) {
		if component := s.c.targets[label].Component; component != nil {
			all = append(all, component)
		}
	}
	return all
}

// Show spells a type to a depth that can be read. It takes nil for any.
func Show(t *types.Type) string {
	if t == nil {
		t = types.Any
	}
	return show(t)
}
