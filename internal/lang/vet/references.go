package vet

import (
	"maps"
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// names is what the statements of one kind or component may be called.
type names struct {
	literal map[string]bool
	// shapes holds what each computed name starts and ends with.
	shapes [][2]string
}

type census struct {
	declared   map[string]*names
	references []*ir.Reference
}

// Dangling lists the references that no statement can answer, on any node. They are errors only where their
// branch is taken, which it may never be. components holds all that the program has.
func Dangling(code *ir.Program, components []*ir.Component) (doubts diag.List) {
	c := &census{declared: map[string]*names{}}
	for _, module := range code.Modules {
		c.block(module.Body)
	}
	for _, component := range components {
		c.block(component.Body)
	}
	const mostHints = 50
	for _, ref := range c.references {
		name, _ := literal(ref.Name)
		id, err := ref.Target.ID(name.Str())
		known := c.namesOf(ref.Target)
		if err != nil || known.mayInclude(id.Name) {
			continue
		}
		doubt := diag.Errorf(ref.Span, "%s is not declared in any branch", id)
		if len(doubts) < mostHints {
			doubt.Hint = diag.DidYouMean(id.Name, slices.Collect(maps.Keys(known.literal)))
		}
		doubts = append(doubts, doubt)
	}
	return doubts.Sorted()
}

func (n *names) mayInclude(name string) bool {
	// A path loses its extra slashes and dots once it is computed.
	const loose = "/."
	return n.literal[name] || slices.ContainsFunc(n.shapes, func(shape [2]string) bool {
		return strings.HasPrefix(name, strings.TrimRight(shape[0], loose)) && strings.HasSuffix(name, strings.Trim(shape[1], loose))
	})
}

func (c *census) namesOf(target *ir.Target) *names {
	if c.declared[target.Label()] == nil {
		c.declared[target.Label()] = &names{literal: map[string]bool{}}
	}
	return c.declared[target.Label()]
}

func (c *census) block(block *ir.Block) {
	if block == nil {
		return
	}
	for _, variable := range block.Vars {
		c.expr(variable.Value)
	}
	for _, stmt := range block.Stmts {
		switch stmt := stmt.(type) {
		case *ir.Resource:
			c.declare(stmt)
			for _, field := range stmt.Fields {
				c.expr(field.Value)
			}
		case *ir.Chain:
			for _, end := range stmt.Ends {
				c.expr(end)
			}
		case *ir.If:
			c.expr(stmt.Cond)
			c.block(stmt.Then)
			c.block(stmt.Else)
		case *ir.For:
			c.expr(stmt.Over)
			c.block(stmt.Body)
		}
	}
}

func (c *census) declare(stmt *ir.Resource) {
	known := c.namesOf(stmt.Target)
	text, isLiteral := literal(stmt.Name)
	switch made, isInterpolated := stmt.Name.(*ir.Interpolation); {
	case stmt.Verb != ir.Collect && isLiteral && text.Kind() == value.StrKind:
		id, _ := stmt.Target.ID(text.Str()) // The checker has accepted it.
		known.literal[id.Name] = true
	case stmt.Verb != ir.Collect && isInterpolated:
		known.shapes = append(known.shapes, [2]string{made.Texts[0], made.Texts[len(made.Texts)-1]})
	default:
		known.shapes = append(known.shapes, [2]string{})
	}
}

// expr takes nil too.
func (c *census) expr(x ir.Expr) {
	if ref, ok := x.(*ir.Reference); ok && !ref.Optional {
		if name, ok := literal(ref.Name); ok && name.Kind() == value.StrKind {
			c.references = append(c.references, ref)
		}
	}
	for _, part := range ir.Parts(x) {
		c.expr(part)
	}
}
