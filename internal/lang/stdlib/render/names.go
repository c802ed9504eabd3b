package render

import (
	"slices"
	"text/template/parse"

	"tend/internal/model/value"
)

// checkNames finds a function that does not exist, in any branch. dot serves only for a hint.
func (t *Template) checkNames(env Env, dot value.Value) error {
	for _, name := range t.funcs {
		if isLogical(name) || env.Func(name.Ident) != nil {
			continue
		}
		hint := suggest(name.Ident, env.FuncNames())
		if _, isKey := dot.Field(name.Ident); isKey {
			hint = "; a key of the data starts with a dot, as in ." + name.Ident
		}
		return t.errorf(name, "there is no function %q%s", name.Ident, hint)
	}
	return nil
}

func isLogical(name *parse.IdentifierNode) bool { return name.Ident == "and" || name.Ident == "or" }

// resolveNames notes the first use of each function, and refuses a call of a template that is not defined.
func (t *Template) resolveNames() error {
	var pending, named []parse.Node
	for _, tree := range t.trees {
		pending = append(pending, tree.Root)
	}
	for len(pending) > 0 {
		node := pending[len(pending)-1]
		pending = appendChildren(pending[:len(pending)-1], node)
		if node.Type() == parse.NodeIdentifier || node.Type() == parse.NodeTemplate {
			named = append(named, node)
		}
	}
	slices.SortFunc(named, func(a, b parse.Node) int { return int(a.Position() - b.Position()) })
	seen := map[string]bool{}
	for _, node := range named {
		switch node := node.(type) {
		case *parse.TemplateNode:
			if t.trees[node.Name] == nil {
				return t.errorf(node, "no template %q is defined in this file", node.Name)
			}
		case *parse.IdentifierNode:
			if !seen[node.Ident] {
				seen[node.Ident], t.funcs = true, append(t.funcs, node)
			}
		}
	}
	return nil
}

func appendChildren(nodes []parse.Node, parent parse.Node) []parse.Node {
	switch parent := parent.(type) {
	case *parse.ListNode:
		return append(nodes, parent.Nodes...)
	case *parse.ActionNode:
		return append(nodes, parent.Pipe)
	case *parse.IfNode:
		return appendBranches(nodes, &parent.BranchNode)
	case *parse.WithNode:
		return appendBranches(nodes, &parent.BranchNode)
	case *parse.RangeNode:
		return appendBranches(nodes, &parent.BranchNode)
	case *parse.TemplateNode:
		if parent.Pipe != nil {
			return append(nodes, parent.Pipe)
		}
	case *parse.PipeNode:
		for _, command := range parent.Cmds {
			nodes = append(nodes, command.Args...)
		}
	case *parse.ChainNode:
		return append(nodes, parent.Node)
	}
	return nodes
}

func appendBranches(nodes []parse.Node, branch *parse.BranchNode) []parse.Node {
	if branch.ElseList != nil {
		nodes = append(nodes, branch.ElseList)
	}
	return append(nodes, branch.Pipe, branch.List)
}
