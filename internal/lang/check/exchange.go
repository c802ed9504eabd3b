package check

import (
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/confine"
	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/internal/model/types"
)

// exchange checks an export or a collect statement.
func (c *checker) exchange(stmt *syntax.Resource, t *target) ir.Stmt {
	poster := c.targets[posted.ExportKind]
	switch label := t.Label(); {
	case t.Kind == nil:
		c.report(stmt.Kind, "put the "+stmt.Verb+" statements inside the component", "cannot %s a component", stmt.Verb)
		return nil
	case label == posted.ExportKind || label == posted.ShareKind || label == fleet.ElectionKind || poster == nil:
		c.report(stmt.Kind, "", "cannot %s the kind %s", stmt.Verb, label)
		return nil
	case t.Kind.IsPlugged() && !t.Kind.Collectable:
		hint := `a plugin that is safe with names from other nodes says "collect": true in its schema`
		c.report(stmt.Kind, hint, "cannot %s the kind %s, since its plugin does not allow that", stmt.Verb, label)
		return nil
	}
	lowered := &ir.Resource{Header: header(stmt, stmt.Name), Verb: ir.Export, Target: t.Target, Name: c.resourceName(stmt.Name, t)}
	c.distinct(stmt.Fields)
	extras := collectorFields()
	if stmt.Verb == syntax.Collect {
		lowered.Verb = ir.Collect
	} else {
		extras = slices.DeleteFunc(poster.Kind.Record().Fields, func(f types.Field) bool { return f.Name == posted.BodyField })
	}
	for i := range stmt.Fields {
		field := c.field(t, &stmt.Fields[i], extras)
		field.Crosses = lowered.Verb == ir.Export
		lowered.Fields = append(lowered.Fields, field)
	}
	if lowered.Verb == ir.Collect {
		c.checkCollector(stmt, lowered)
	}
	return lowered
}

// collectorFields lists the fields that say what a collector accepts.
func collectorFields() []types.Field {
	words := types.Union(types.Str, types.List(types.Str))
	return []types.Field{{Name: ir.Tagged, Type: words}, {Name: ir.Labels, Type: types.Map(types.Str, types.Str)}, {Name: ir.Allow, Type: words}}
}

// checkCollector judges what is written out, since the branch may never be taken.
func (c *checker) checkCollector(stmt *syntax.Resource, lowered *ir.Resource) {
	kind := lowered.Target.Kind
	if pattern, ok := lowered.Name.(*ir.Const); ok {
		if err := confine.CheckPattern(pattern.Value.Str()); err != nil {
			c.report(pattern, "", "%v", err)
		}
	}
	target := confine.Rules()[kind.Name].Target
	settled := target == ""
	for _, field := range lowered.Fields {
		if settled = settled || field.Name == target; field.Name != ir.Allow {
			continue
		}
		for _, word := range writtenWords(field.Value) {
			settled = settled || word.Value.Str() == target
			if hint, err := confine.CheckAllowed(kind, word.Value.Str()); err != nil {
				c.report(word, hint, "%v", err)
			}
		}
	}
	if !settled {
		c.report(stmt.Name, "write "+target+` = "…" here`, "a %s is named by a label, so its collector must fix its %s", kind.Name, target)
	}
}

// writtenWords lists the literals that make up a str or a list of them.
func writtenWords(x ir.Expr) (words []*ir.Const) {
	switch x := x.(type) {
	case *ir.Const:
		if !x.Value.IsNull() && x.Value.Items() == nil {
			return []*ir.Const{x}
		}
		for _, item := range x.Value.Items() {
			words = append(words, constant(x, item))
		}
	case *ir.Convert, *ir.List:
		for _, part := range ir.Parts(x) {
			words = append(words, writtenWords(part)...)
		}
	}
	return words
}
