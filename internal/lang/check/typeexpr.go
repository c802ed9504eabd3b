package check

import (
	"cmp"
	"slices"
	"strings"

	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

func (c *checker) typeOf(node syntax.Type) *types.Type {
	switch node := node.(type) {
	case *syntax.ListType:
		return types.List(c.typeOf(node.Elem))
	case *syntax.OptionalType:
		return types.Optional(c.typeOf(node.Elem))
	case *syntax.RecordType:
		return c.recordType(node)
	case *syntax.FuncType:
		params := make([]types.Field, len(node.Params))
		for i, param := range node.Params {
			params[i].Type = c.typeOf(param)
		}
		return types.Func(c.typeOf(node.Result), params...)
	}
	return c.namedType(node.(*syntax.NamedType))
}

func (c *checker) recordType(node *syntax.RecordType) *types.Type {
	fields := make([]types.Field, len(node.Fields))
	for i, param := range node.Fields {
		if fieldIndex(fields[:i], param.Name.Name) >= 0 {
			c.report(param.Name, "", "field %s is defined twice", param.Name.Name)
		}
		init := c.param(param, nil)
		fields[i] = types.Field{Name: param.Name.Name, Type: init.typ, Optional: init.expr != nil}
		if param.Default != nil {
			c.program.Defaults[&fields[i]] = addVar(c.module.Body, "default "+param.Name.Name, init.expr)
		}
	}
	return types.Record(fields...)
}

func fieldIndex(fields []types.Field, name string) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name })
}

func fieldNames(fields []types.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

func plainTypes() []*types.Type {
	return []*types.Type{types.Any, types.Bool, types.Int, types.Float, types.Str, types.Duration, types.Ref}
}

func (c *checker) namedType(node *syntax.NamedType) *types.Type {
	name := &node.Name.Name
	var t *types.Type
	switch {
	case name.Binding != nil:
		t = c.definedType(name.Binding)
	case node.Name.Module != nil:
		c.missingFrom(node.Name.Module, resolve.Types, "type", name)
		return never
	case name.Name == "list" || name.Name == "map":
		return c.containerType(node)
	default:
		t = c.plainType(name)
	}
	if len(node.Args) > 0 && t != never {
		c.report(node, "", "%s takes no types in brackets", name.Name)
	}
	return t
}

func (c *checker) plainType(name *syntax.Ident) *types.Type {
	names := []string{"list", "map"}
	for _, t := range plainTypes() {
		if t.String() == name.Name {
			return t
		}
		names = append(names, t.String())
	}
	if c.hasSaidEnough() {
		return never
	}
	names = append(c.source().Names(resolve.Types), names...)
	foreign := map[string]string{
		"string": "write str", "integer": "write int", "number": "write int or float", "boolean": "write bool",
		"array": "write list[T]", "hash": "write map[K, V]", "dict": "write map[K, V]", "optional": "write T?",
	}
	c.report(name, cmp.Or(foreign[strings.ToLower(name.Name)], c.suggest(name.Name, names)), "unknown type %s", name.Name)
	return never
}

func (c *checker) containerType(node *syntax.NamedType) *types.Type {
	isList := node.Name.Name.Name == "list"
	key, elem := types.Str, types.Any
	switch count := len(node.Args); {
	case count == 1:
		elem = c.typeOf(node.Args[0])
	case count == 2 && !isList:
		key, elem = c.typeOf(node.Args[0]), c.typeOf(node.Args[1])
		c.needKey(node.Args[0], key)
	case count > 0:
		c.report(node, "write list[T] or map[K, V]", "too many types in brackets")
	}
	if isList {
		return types.List(elem)
	}
	return types.Map(key, elem)
}

func (c *checker) definedType(binding *syntax.Binding) *types.Type {
	if t, found := c.namedTypes[binding]; found {
		return t
	}
	c.namedTypes[binding] = never
	defer c.moveTo(c.homes[binding])()
	t := c.typeOf(binding.Node.(*syntax.TypeDef).Type)
	if t.Kind == types.RecordKind {
		t = &types.Type{Kind: t.Kind, Name: binding.Name.Name, Fields: t.Fields}
	}
	c.namedTypes[binding] = t
	return t
}

func (c *checker) source() *resolve.Module { return c.resolved.Modules[c.module.Index] }

// missingFrom reports prefix.name, where either the module or the name in it does not exist.
func (c *checker) missingFrom(prefix *syntax.Ident, space resolve.Namespace, what string, name *syntax.Ident) {
	if c.hasSaidEnough() {
		return
	}
	if prefix.Binding == nil {
		hint := cmp.Or(c.suggest(prefix.Name, c.source().Names(resolve.Modules)), `write import "./file.tend" as `+prefix.Name)
		c.report(prefix, hint, "no module is imported as %s", prefix.Name)
		return
	}
	names := c.resolved.Imports[prefix.Binding.Node.(*syntax.Import)].Names(space)
	slices.Sort(names)
	c.report(name, c.suggestOrList(name.Name, names), "%s has no %s %s", prefix.Name, what, name.Name)
}
