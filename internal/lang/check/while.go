package check

import (
	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/fleet"
	"tend/internal/model/types"
)

// election checks the value of while. Where the kind of a reference is not known, evaluation checks it.
func (c *checker) election(e syntax.Expr) ir.Expr {
	const hint = `write while = @election["name"]`
	got := c.expr(e, types.Ref)
	switch t := required(got.typ); {
	case t == types.Null || t == never || dynamic(t):
	case t.Kind != types.RefKind:
		c.report(e, hint, "while must be a reference to an election, not %s", show(got.typ))
	case c.referents[t] != nil && c.referents[t].Label() != fleet.ElectionKind:
		c.report(e, hint, "while must be a reference to an election, not to a %s", c.referents[t].Label())
	}
	return got.expr
}
