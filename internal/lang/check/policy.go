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
	"tend/internal/model/value"
	"tend/internal/model/view"
)

// ListsResources is the built-in that gives a policy its resources. Its arguments are kinds.
const ListsResources = "policy.resources"

// Policy is Types for a policy, and gives its code too. In a policy every assert stands alone, and a ref has its resource's fields.
func Policy(resolved *resolve.Program, kinds *schema.Set, builtins []builtin.Module) (*ir.Program, func(*syntax.Ident) *types.Type, diag.List) {
	c := newChecker(resolved, kinds, builtins)
	c.becomePolicy()
	code, errs := c.run()
	return code, c.typeOfName, errs
}

func (c *checker) becomePolicy() {
	c.listed = map[*types.Type][]*schema.Kind{}
	for _, t := range c.targets {
		c.listed[t.ref] = []*schema.Kind{t.Kind}
	}
}

func (c *checker) inPolicy() bool { return c.listed != nil }

// listedType gives the type of refs to the kinds that these arguments name.
func (c *checker) listedType(args []syntax.Expr) *types.Type {
	var kinds []*schema.Kind
	for _, arg := range args {
		if name, ok := arg.(*syntax.Literal); ok && name.Value.Kind() == value.StrKind {
			if t := c.target(&syntax.Qualified{At: name.At, Name: syntax.Ident{At: name.At, Name: name.Value.Str()}}); t != nil {
				kinds = append(kinds, t.Kind)
			}
		}
	}
	ref := &types.Type{Kind: types.RefKind}
	if len(kinds) == len(args) {
		c.listed[ref] = kinds
	}
	return ref
}

func (c *checker) resourceField(e *syntax.Member, ref *types.Type) *types.Type {
	kinds, subject := c.listed[ref], "none of these kinds has a"
	switch len(kinds) {
	case 0:
		kinds, subject = c.kinds.Kinds(), "no kind has a"
	case 1:
		subject = kinds[0].Name + " has no"
	}
	fields := view.Types(c.kinds, kinds)
	t := fields[e.Name.Name]
	// A policy outlasts every version of a plugin, so it cannot know the fields of such a kind.
	if slices.ContainsFunc(kinds, (*schema.Kind).IsPlugged) && (t == nil || c.listed[ref] != nil && !c.everyKindHas(e.Name.Name)) {
		return types.Any
	}
	if t != nil {
		return t
	}
	c.report(e.Name, c.suggestOrList(e.Name.Name, slices.Sorted(maps.Keys(fields))), "%s field %s", subject, e.Name.Name)
	return never
}

func (c *checker) everyKindHas(field string) bool {
	return c.kinds.IsCommon(field) || view.Types(c.kinds, nil)[field] != nil
}
