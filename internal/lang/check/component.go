package check

import (
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

// component is the signature of a component. Its body is checked where it stands.
type component struct {
	*target
	node    *syntax.Component
	outputs []*syntax.Ident
	inside  place
}

func (d *component) param(name string) *syntax.Ident {
	for _, param := range d.node.Params {
		if param.Name.Name == name {
			return param.Name
		}
	}
	return nil
}

func (c *checker) component(binding *syntax.Binding) *component {
	if known := c.components[binding]; known != nil {
		return known
	}
	defer c.moveTo(c.homes[binding])()
	c.enterScope()
	node := binding.Node.(*syntax.Component)
	lowered := &ir.Component{Label: c.label(node.Name.Name), Body: c.newBlock(), Outputs: map[string]*ir.Var{}}
	d := &component{target: c.newTarget(&ir.Target{Component: lowered}), node: node, inside: c.place}
	d.component, c.components[binding] = d, d
	lowered.Name = c.define(lowered.Body, node.Instance.Name, types.Str).Var
	for _, param := range node.Params {
		c.define(lowered.Body, param.Name, nil)
	}
	c.declare(lowered.Body, nil, node.Body.Stmts)
	for _, stmt := range node.Body.Stmts {
		if let, ok := stmt.(*syntax.Let); ok && let.Output {
			d.outputs = append(d.outputs, let.Name)
			lowered.Outputs[let.Name.Name] = c.variables[let.Name.Binding].Var
		}
	}
	return d
}

// label prefixes a component's name with its file, unless that is the entry and the name is free.
func (c *checker) label(name string) string {
	label := name
	if !c.module.entry || c.targets[label] != nil {
		label = strings.TrimSuffix(c.module.Key, ".tend") + "." + name
	}
	for c.targets[label] != nil {
		label += "'"
	}
	return label
}

func (c *checker) componentBody(node *syntax.Component) {
	d := c.component(node.Name.Binding)
	defer c.moveTo(d.inside)()
	body := d.Component.Body
	for _, param := range node.Params {
		v := c.variable(param.Name)
		v.NullIsUnset = v.Value != nil && v.typ.Kind != types.OptionalKind
		if !param.Name.Binding.Used {
			body.Stmts = append(body.Stmts, &ir.Probe{Header: header(param, param.Name), Var: v.Var})
		}
	}
	body.Gate = c.statements(body, node.Body.Stmts)
}

func (c *checker) argument(lowered ir.Field, param *syntax.Ident, e syntax.Expr) ir.Field {
	v := c.variable(param)
	lowered.Role, lowered.Slot = ir.Argument, int32(v.Slot)
	if v.Value != nil {
		lowered.Value = c.wantOrNull(e, v.typ, param.Name)
	} else {
		lowered.Value = c.want(e, v.typ, param.Name)
	}
	return lowered
}

func (c *checker) needArguments(stmt *syntax.Resource, d *component) {
	for _, param := range d.node.Params {
		given := slices.ContainsFunc(stmt.Fields, func(f syntax.Field) bool { return f.Name.Name == param.Name.Name })
		if v := c.variable(param.Name); !given && v.Value == nil {
			c.report(stmt.Kind, "", "%s needs %s, of type %s", syntax.Text(stmt.Kind), param.Name.Name, show(v.typ))
		}
	}
}
