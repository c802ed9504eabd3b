package resolve

import "tend/internal/lang/syntax"

func (r *resolver) walk(s *scope, nodes ...syntax.Node) {
	r.depth++
	for _, node := range nodes {
		if node != nil && r.reach(r.depth, node) {
			r.statement(s, node)
		}
	}
	r.depth--
}

func (r *resolver) fields(s *scope, fields []syntax.Field) {
	for i := range fields {
		r.walk(s, fields[i].Value)
	}
}

func walkAll[T syntax.Node](r *resolver, s *scope, nodes []T) {
	for _, node := range nodes {
		r.walk(s, node)
	}
}

func (r *resolver) statement(s *scope, node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Resource:
		r.qualified(s, Kinds, &node.Kind)
		r.walk(s, node.Name)
		r.fields(s, node.Fields)
	case *syntax.Let:
		r.enter(node.Name)
	case *syntax.Func:
		r.enter(node.Name)
	case *syntax.TypeDef:
		r.enter(node.Name)
	case *syntax.Component:
		r.enter(node.Name)
	case *syntax.Block:
		r.block(s.child(), node.Stmts, node)
	case *syntax.If:
		r.walk(s, node.Cond, node.Then, node.Else)
	case *syntax.For:
		r.block(r.loop(s, node.Loop, node), node.Body.Stmts, node)
	case *syntax.Assert:
		r.walk(s, node.Cond, node.Message)
	case *syntax.Given:
		r.walk(s, node.Value)
	case *syntax.Test:
		r.errorf(node.Name, "this is a test, not part of a program; `tend test` runs it")
	case *syntax.Chain:
		walkAll(r, s, node.Ends)
	default:
		r.expression(s, node)
	}
}

func (r *resolver) expression(s *scope, node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Literal:
	case *syntax.Ident:
		r.ident(s, node)
	case *syntax.Interpolation:
		walkAll(r, s, node.Parts)
	case *syntax.Paren:
		r.walk(s, node.Inner)
	case *syntax.List:
		walkAll(r, s, node.Items)
	case *syntax.Map:
		walkAll(r, s, node.Keys)
		walkAll(r, s, node.Values)
	case *syntax.Record:
		r.limitFields(node, len(node.Fields))
		r.fields(s, node.Fields)
	case *syntax.Comprehension:
		for _, clause := range node.Clauses {
			s = r.loop(s, clause.Loop, clause)
			r.walk(s, clause.Cond)
		}
		r.walk(s, node.Key, node.Value)
	case *syntax.Unary:
		r.walk(s, node.Operand)
	case *syntax.Binary:
		r.walk(s, node.Left, node.Right)
	case *syntax.Member:
		r.member(s, node)
	case *syntax.Index:
		r.walk(s, node.Of, node.Key)
	case *syntax.Call:
		r.walk(s, node.Fn)
		r.fields(s, node.Args)
	case *syntax.Lambda:
		inner := s.child()
		r.params(inner, node.Params)
		r.walk(inner, node.Result, node.Body)
	case *syntax.Scoped:
		inner := s.child()
		r.block(inner, node.Defs, node)
		r.walk(inner, node.Result)
	case *syntax.Conditional:
		r.walk(s, node.Cond, node.Then, node.Else)
	case *syntax.Reference:
		r.reference(s, &node.Kind)
		r.walk(s, node.Name)
	default:
		r.typ(s, node)
	}
}

// reference binds a kind without entering it: to name a component is not to instantiate it.
func (r *resolver) reference(s *scope, kind *syntax.Qualified) {
	if kind.Module != nil {
		r.qualified(s, Kinds, kind)
		return
	}
	kind.Name.Binding = s.lookup(Kinds, kind.Name.Name)
}

func (r *resolver) ident(s *scope, name *syntax.Ident) {
	binding := s.lookup(Values, name.Name)
	if binding == nil {
		binding = s.lookup(Modules, name.Name)
	}
	r.use(name, binding)
}

func (r *resolver) member(s *scope, node *syntax.Member) {
	r.walk(s, node.Of)
	if prefix, ok := node.Of.(*syntax.Ident); ok && prefix.Binding != nil {
		if _, isModule := prefix.Binding.Node.(*syntax.Import); isModule {
			r.imported(prefix, prefix.Binding, Values, &node.Name)
		}
	}
}

func (r *resolver) typ(s *scope, node syntax.Node) {
	switch node := node.(type) {
	case *syntax.NamedType:
		r.qualified(s, Types, &node.Name)
		walkAll(r, s, node.Args)
	case *syntax.ListType:
		r.walk(s, node.Elem)
	case *syntax.OptionalType:
		r.walk(s, node.Elem)
	case *syntax.FuncType:
		walkAll(r, s, node.Params)
		r.walk(s, node.Result)
	case *syntax.RecordType:
		r.limitFields(node, len(node.Fields))
		// A type is used far from where it is written, so its defaults see only the top level.
		for s.parent != nil {
			s = s.parent
		}
		for _, field := range node.Fields {
			r.walk(s, field.Type, field.Default)
		}
	}
}
