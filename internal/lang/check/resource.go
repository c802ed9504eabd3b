package check

import (
	"cmp"
	"slices"

	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// target is a kind or a component.
type target struct {
	*ir.Target
	// ref is the type of references to it.
	ref *types.Type
	// component is nil for a kind.
	component *component
}

func (c *checker) newTarget(lowered *ir.Target) *target {
	t := &target{Target: lowered, ref: &types.Type{Kind: types.RefKind}}
	c.targets[t.Label()], c.referents[t.ref] = t, t
	return t
}

// target gives nil for a name that it has reported.
func (c *checker) target(name *syntax.Qualified) *target {
	switch {
	case name.Name.Binding != nil:
		return c.component(name.Name.Binding).target
	case name.Module != nil && (name.Module.Binding != nil || name.Module.Name != "std"):
		c.missingFrom(name.Module, resolve.Kinds, "component", &name.Name)
		return nil
	}
	if t := c.targets[name.Name.Name]; t != nil && t.Kind != nil {
		return t
	}
	if c.hasSaidEnough() {
		return nil
	}
	names := c.source().Names(resolve.Kinds)
	for _, kind := range c.kinds.Kinds() {
		names = append(names, kind.Name)
	}
	hint := cmp.Or(syntax.HabitHint(name.Name.Name), c.suggestOrList(name.Name.Name, names))
	if ours := schema.ForeignKind(name.Name.Name); slices.Contains(names, ours) {
		hint = `did you mean "` + ours + `"?`
	}
	if c.inPolicy() && c.suggest(name.Name.Name, names) == "" {
		hint = `if it comes from a plugin, write: plugin "` + name.Name.Name + `"`
	}
	c.report(name, hint, "unknown kind %s", name.Name.Name)
	return nil
}

// resourceName checks a literal name at once, since its branch may never be taken.
func (c *checker) resourceName(e syntax.Expr, t *target) ir.Expr {
	got := c.expr(e, types.Str)
	if got.typ.Kind == types.ListKind {
		c.report(e, "for several, write for x in […] { … }", "a name must be str, not %s", show(got.typ))
		return got.expr
	}
	if name, ok := got.expr.(*ir.Const); ok && t != nil && got.typ == types.Str {
		if _, err := t.ID(name.Value.Str()); err != nil {
			c.report(e, "", "%v", err)
		}
	}
	return c.coerce(e, got, types.Str, "a name")
}

func (c *checker) resource(stmt *syntax.Resource) ir.Stmt {
	t := c.target(&stmt.Kind)
	switch {
	case t == nil:
		return nil
	case stmt.Verb != "":
		return c.exchange(stmt, t)
	case t.Label() == posted.ExportKind:
		c.report(stmt.Kind, syntax.HabitHint(syntax.Export), "an export needs a kind")
		return nil
	}
	name := c.resourceName(stmt.Name, t)
	c.distinct(stmt.Fields)
	errors := len(c.errors)
	lowered := &ir.Resource{Header: header(stmt, stmt.Name), Target: t.Target, Name: name, Fields: make([]ir.Field, len(stmt.Fields))}
	for i := range stmt.Fields {
		lowered.Fields[i] = c.field(t, &stmt.Fields[i], nil)
		lowered.Fields[i].Crosses = t.Label() == posted.ShareKind
	}
	if t.component != nil && len(c.errors) == errors {
		c.needArguments(stmt, t.component)
	}
	return lowered
}

func edgeRole(field string) ir.Role {
	switch field {
	case "after":
		return ir.After
	case "before":
		return ir.Before
	case "notify":
		return ir.Notify
	case "subscribe":
		return ir.Subscribe
	}
	return ir.Plain
}

// field checks one of a target's fields, or one of the extras that its statement has.
func (c *checker) field(t *target, field *syntax.Field, extras []types.Field) ir.Field {
	name := field.Name.Name
	lowered := ir.Field{Name: name, Span: field.Name.Span}
	lowered.Span.End = field.Value.Where().End
	var described *schema.Field
	if i := fieldIndex(extras, name); i >= 0 {
		described = &schema.Field{Name: name, Type: extras[i].Type}
	} else if t.Kind != nil {
		described = t.Kind.Field(name)
	} else if param := t.component.param(name); param != nil {
		return c.argument(lowered, param, field.Value)
	}
	if described == nil {
		described = c.kinds.Common.Field(name)
	}
	switch lowered.Role = edgeRole(name); {
	case lowered.Role != ir.Plain:
		lowered.Value = c.references(field.Value, name)
	case name == "while":
		lowered.Role, lowered.Value = ir.While, c.election(field.Value)
	case described == nil:
		c.unknownField(t, &field.Name, fieldNames(extras))
	default:
		lowered.Value = c.wantOrNull(field.Value, described.Type, name)
		c.checkEnum(described, lowered.Value)
		if described.Source {
			lowered.Role = ir.SourcePath
		}
	}
	return lowered
}

func (c *checker) checkEnum(field *schema.Field, e ir.Expr) {
	if len(field.Enum) == 0 {
		return
	}
	switch e := e.(type) {
	case *ir.Conditional:
		c.checkEnum(field, e.Then)
		c.checkEnum(field, e.Else)
	case *ir.Const:
		if e.Value.Kind() == value.StrKind && !slices.Contains(field.Enum, e.Value.Str()) {
			c.report(e, c.enumHint(e.Value.Str(), field.Enum), "%s must be one of %s, not %s", field.Name, value.Strs(field.Enum), e.Value)
		}
	}
}

// enumHint knows the states of other tools.
func (c *checker) enumHint(word string, enum []string) string {
	foreign := map[string]string{"started": "running", "installed": "present", "removed": "absent", "file": "present", "touch": "present"}
	switch {
	case slices.Contains(enum, foreign[word]):
		return `did you mean "` + foreign[word] + `"?`
	case (word == "directory" || word == "link") && slices.Contains(enum, "present"):
		return "that is a kind of its own: " + schema.ForeignKind(word)
	case (word == "restarted" || word == "reloaded") && slices.Contains(enum, "running"):
		return "that happens on a refresh: have another resource notify it"
	}
	return c.suggest(word, enum)
}

func (c *checker) unknownField(t *target, name *syntax.Ident, own []string) {
	what := "field"
	if t.Kind != nil {
		own = append(t.Kind.Names(), own...)
	} else {
		what = "parameter"
		for _, param := range t.component.node.Params {
			own = append(own, param.Name.Name)
		}
	}
	all := slices.Concat(own, c.kinds.Common.Names(), schema.EdgeFields())
	foreign := map[string]string{
		"ensure": "state", "require": "after", "requires": "after", "depends_on": "after", "command": "run", "cmd": "run",
		"environment": "env", "noop": "audit", "user": "owner", "src": "source", "enable": "enabled", "chdir": "cwd",
		"gid": "group", "line": "text", "regexp": "match", "opts": "options", "repo": "url", "dest": "path",
	}
	hint := cmp.Or(c.suggest(name.Name, all), c.suggestOrList(name.Name, own))
	switch ours := foreign[name.Name]; {
	case slices.Contains(all, ours):
		hint = `did you mean "` + ours + `"?`
		if ours == "state" {
			hint += ` What is declared is present; state = "absent" removes it`
		}
	case name.Name == "name" || t.Kind != nil && name.Name == t.Kind.Identity.Name:
		hint = "the name before the brace gives it"
	case slices.Contains([]string{"count", "for_each", "loop", "when"}, name.Name):
		hint = "put the declaration inside a for or an if"
	}
	c.report(name, hint, "%s has no %s %s", t.Label(), what, name.Name)
}

func (c *checker) reference(e *syntax.Reference) typed {
	t := c.target(&e.Kind)
	name := c.resourceName(e.Name, t)
	if t == nil {
		return broken(e)
	}
	if e.Optional && t.Kind != nil && t.Kind.OutputFields != nil {
		c.program.Tracked[t.Label()] = true
	}
	return typed{&ir.Reference{At: at(e), Target: t.Target, Name: name, Optional: e.Optional}, t.ref}
}

func (c *checker) output(e *syntax.Member, ref typed) typed {
	t, name := c.referents[ref.typ], e.Name.Name
	if t == nil {
		return c.fail(e.Name, `read it from @kind["name"] itself`, "cannot read an output of a reference whose kind is not known")
	}
	lowered := &ir.Output{At: at(e), Target: t.Target, Ref: ref.expr, Name: name}
	var names []string
	if c.inTestFile(e) {
		if field, found := c.declaredField(e, t, ref); found {
			return field
		}
		names = c.declaredFields(t)
	}
	switch {
	case t.component != nil:
		c.program.Tracked[t.Label()] = true
		for _, output := range t.component.outputs {
			if names = append(names, output.Name); output.Name == name {
				use := &syntax.Ident{At: e.Name.At, Name: name, Binding: output.Binding}
				return typed{lowered, c.variable(use).typ}
			}
		}
	case t.Kind.OutputFields != nil:
		if field := t.Kind.OutputFields.Field(name); field != nil {
			return typed{lowered, field.Type}
		}
		names = append(names, t.Kind.OutputFields.Names()...)
	}
	hint := cmp.Or(c.suggestOrList(name, names), "it has no outputs; to share a value, name it with let")
	if c.inTestFile(e) {
		return c.fail(e.Name, hint, "%s has no field or output %s", t.Label(), name)
	}
	return c.fail(e.Name, hint, "%s has no output %s", t.Label(), name)
}
