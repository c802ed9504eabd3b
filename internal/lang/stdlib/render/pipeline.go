package render

import (
	"slices"
	"strings"
	"text/template/parse"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

func (r *run) pipeline(dot value.Value, pipe *parse.PipeNode) (value.Value, error) {
	leave, err := r.enter(pipe)
	if err != nil {
		return value.Value{}, err
	}
	defer leave()
	var piped []value.Value
	for _, command := range pipe.Cmds {
		v, err := r.command(dot, command.Args[0], command.Args[1:], piped)
		if err != nil {
			return value.Value{}, err
		}
		piped = []value.Value{v}
	}
	for _, name := range pipe.Decl {
		if !pipe.IsAssign {
			r.scope = append(r.scope, variable{name: name.Ident[0]})
		}
		if err := r.assign(name, piped[0]); err != nil {
			return value.Value{}, err
		}
	}
	return piped[0], nil
}

func (r *run) variable(node *parse.VariableNode) (*variable, error) {
	for i, v := range slices.Backward(r.scope) {
		if v.name == node.Ident[0] {
			return &r.scope[i], r.env.Spend(int64(len(r.scope)-i) / bytesPerStep)
		}
	}
	return nil, r.errorf(node, "%s is not declared; use := for a new variable", node.Ident[0])
}

func (r *run) assign(name *parse.VariableNode, v value.Value) error {
	target, err := r.variable(name)
	if err == nil {
		target.value = v
	}
	return err
}

// command evaluates a word and its arguments. What is piped in comes last among them.
func (r *run) command(dot value.Value, word parse.Node, args []parse.Node, piped []value.Value) (value.Value, error) {
	if err := r.env.Spend(1); err != nil {
		return value.Value{}, err
	}
	if name, ok := word.(*parse.IdentifierNode); ok {
		return r.call(dot, name, args, piped)
	}
	if len(args)+len(piped) > 0 {
		return value.Value{}, r.errorf(word, "%s is not a function, so it takes no arguments", word)
	}
	switch word := word.(type) {
	case *parse.DotNode:
		return dot, nil
	case *parse.FieldNode:
		return r.fields(word, dot, word.Ident)
	case *parse.VariableNode:
		v, err := r.variable(word)
		if err != nil {
			return value.Value{}, err
		}
		return r.fields(word, v.value, word.Ident[1:])
	case *parse.ChainNode:
		v, err := r.command(dot, word.Node, nil, nil)
		if err != nil {
			return value.Value{}, err
		}
		return r.fields(word, v, word.Field)
	case *parse.PipeNode:
		return r.pipeline(dot, word)
	case *parse.StringNode:
		return value.Str(word.Text), nil
	case *parse.BoolNode:
		return value.Bool(word.True), nil
	case *parse.NumberNode:
		return r.number(word)
	}
	return value.Null(), nil
}

func (r *run) number(node *parse.NumberNode) (value.Value, error) {
	writtenAsFloat := strings.ContainsAny(node.Text, ".eE") && !strings.ContainsAny(node.Text, "xX'")
	switch {
	case node.IsFloat && writtenAsFloat:
		return value.Float(node.Float64), nil
	case node.IsInt:
		return value.Int(node.Int64), nil
	}
	return value.Value{}, r.errorf(node, "%s is neither an int nor a float", node)
}

func (r *run) fields(node parse.Node, v value.Value, names []string) (value.Value, error) {
	for _, name := range names {
		if !data.IsKeyed(v) {
			return value.Value{}, r.errorf(node, "%s: a %s has no key %q%s", node, v.Kind(), name, r.dotHint(name))
		}
		next, found := v.Field(name)
		if !found {
			return value.Value{}, r.errorf(node, "%s: the data has no key %q%s", node, name, suggest(name, keyNames(v)))
		}
		v = next
	}
	return v, nil
}

// dotHint explains the commonest slip: forgetting that range and with move the dot.
func (r *run) dotHint(name string) string {
	if _, found := r.scope[0].value.Field(name); found {
		return "; inside range and with, write $." + name
	}
	return ""
}

func keyNames(m value.Value) []string {
	var names []string
	for _, entry := range m.Entries() {
		if !entry.Key.IsSecret() {
			names = append(names, entry.Key.Str())
		}
	}
	return names
}

func (r *run) call(dot value.Value, name *parse.IdentifierNode, nodes []parse.Node, piped []value.Value) (value.Value, error) {
	logical := isLogical(name)
	args := make([]value.Value, 0, len(nodes)+len(piped))
	for _, node := range nodes {
		arg, err := r.command(dot, node, nil, nil)
		if err != nil || logical && Truth(arg) == (name.Ident == "or") {
			return arg, err
		}
		args = append(args, arg)
	}
	args = append(args, piped...)
	if logical {
		if len(args) == 0 {
			return value.Value{}, r.errorf(name, "%s needs an argument", name)
		}
		return args[len(args)-1], nil
	}
	result, err := r.env.Func(name.Ident)(args)
	if err != nil {
		return value.Value{}, r.errorf(name, "%s: %v", name, err)
	}
	return result, nil
}
