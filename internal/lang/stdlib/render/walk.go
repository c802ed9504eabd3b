package render

import (
	"errors"
	"iter"
	"strings"
	"text/template/parse"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

// bytesPerStep is how much output costs one step.
const bytesPerStep = 64

// These unwind to the nearest range.
var (
	errBreak    = errors.New("break")
	errContinue = errors.New("continue")
)

// run is one execution of a template.
type run struct {
	*Template
	env          Env
	out          strings.Builder
	scope        []variable
	calls, depth int
}

type variable struct {
	name  string
	value value.Value
}

// enter charges for a node, and gives the function that leaves it.
func (r *run) enter(node parse.Node) (leave func(), err error) {
	if r.depth++; r.depth > 2*maxDepth {
		return nil, r.errorf(node, "the template is nested too deeply")
	}
	return func() { r.depth-- }, r.env.Spend(1)
}

func (r *run) walk(dot value.Value, list *parse.ListNode) error {
	if list == nil {
		return nil
	}
	leave, err := r.enter(list)
	if err != nil {
		return err
	}
	defer leave()
	for _, node := range list.Nodes {
		if err := r.step(dot, node); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) step(dot value.Value, node parse.Node) error {
	switch node := node.(type) {
	case *parse.TextNode:
		return r.write(string(node.Text))
	case *parse.ActionNode:
		return r.action(dot, node)
	case *parse.IfNode:
		return r.branch(dot, &node.BranchNode)
	case *parse.WithNode:
		return r.branch(dot, &node.BranchNode)
	case *parse.RangeNode:
		return r.loop(dot, node)
	case *parse.TemplateNode:
		return r.include(dot, node)
	case *parse.BreakNode:
		return errBreak
	case *parse.ContinueNode:
		return errContinue
	}
	return nil
}

func (r *run) write(text string) error {
	if err := r.env.Reserve(int64(r.out.Len() + len(text))); err != nil {
		return err
	}
	r.out.WriteString(text)
	return r.env.Spend(int64(len(text)) / bytesPerStep)
}

func (r *run) action(dot value.Value, node *parse.ActionNode) error {
	v, err := r.pipeline(dot, node.Pipe)
	if err != nil || len(node.Pipe.Decl) > 0 {
		return err
	}
	text, scalar := v.Text()
	switch {
	case v.IsNull():
		return r.errorf(node, "%s is null; test it with if, or pass it through default", node)
	case !scalar:
		return r.errorf(node, "%s is a %s, which cannot be written as text; use range, join, toJson or toYaml", node, v.Kind())
	}
	return r.write(text)
}

// branch runs an if or a with.
func (r *run) branch(dot value.Value, node *parse.BranchNode) error {
	defer r.restoreScope(len(r.scope))
	v, err := r.pipeline(dot, node.Pipe)
	switch {
	case err != nil:
		return err
	case !Truth(v):
		return r.walk(dot, node.ElseList)
	case node.Type() == parse.NodeWith:
		dot = v
	}
	return r.walk(dot, node.List)
}

func (r *run) restoreScope(size int) { r.scope = r.scope[:size] }

// Truth is false for null, false, zero and anything empty.
func Truth(v value.Value) bool {
	return v.Bool() || v.Float() != 0 || v.Duration() != 0 || v.Str() != "" || v.Len() > 0 || v.Kind() == value.RefKind
}

func (r *run) loop(dot value.Value, node *parse.RangeNode) error {
	defer r.restoreScope(len(r.scope))
	over, err := r.pipeline(dot, node.Pipe)
	if err != nil {
		return err
	}
	if !over.IsNull() && over.Kind() != value.IntKind && over.Kind() != value.ListKind && !data.IsKeyed(over) {
		return r.errorf(node.Pipe, "cannot range over a %s", over.Kind())
	}
	if over.Len() == 0 && over.Int() <= 0 {
		return r.walk(dot, node.ElseList)
	}
	names, size := node.Pipe.Decl, len(r.scope)
	for key, item := range elements(over) {
		r.restoreScope(size)
		bound := []value.Value{key, item}
		for i, name := range names {
			if err := r.assign(name, bound[len(bound)-len(names)+i]); err != nil {
				return err
			}
		}
		if err := r.walk(item, node.List); errors.Is(err, errBreak) {
			break
		} else if err != nil && !errors.Is(err, errContinue) {
			return err
		}
	}
	return nil
}

// elements goes through a list, a map, or the ints below an int.
func elements(over value.Value) iter.Seq2[value.Value, value.Value] {
	if over.Kind() != value.IntKind {
		return over.All()
	}
	return func(yield func(key, item value.Value) bool) {
		for i := range over.Int() {
			if !yield(value.Int(i), value.Int(i)) {
				return
			}
		}
	}
}

func (r *run) include(dot value.Value, node *parse.TemplateNode) (err error) {
	if r.calls == maxCalls {
		return r.errorf(node, "templates call each other more than %d deep", maxCalls)
	}
	argument := value.Null()
	if node.Pipe != nil {
		if argument, err = r.pipeline(dot, node.Pipe); err != nil {
			return err
		}
	}
	outer := r.scope
	r.scope, r.calls = []variable{{"$", argument}}, r.calls+1
	err = r.walk(argument, r.trees[node.Name].Root)
	r.scope, r.calls = outer, r.calls-1
	return err
}
