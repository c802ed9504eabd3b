package resolve

import (
	"fmt"
	"maps"

	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
)

// Namespace tells which sort of thing a name stands for.
type Namespace uint8

// The namespaces. A module's alias has its own, so a value may share its name.
const (
	Values Namespace = iota
	Types
	Kinds
	Modules
	outputs
)

type key struct {
	space Namespace
	name  string
}

type scope struct {
	parent *scope
	names  map[key]*syntax.Binding
}

func (s *scope) child() *scope { return &scope{parent: s} }

func (s *scope) lookup(space Namespace, name string) *syntax.Binding {
	for ; s != nil; s = s.parent {
		if binding := s.names[key{space, name}]; binding != nil {
			return binding
		}
	}
	return nil
}

// adopt adds the names of another scope that are still free.
func (s *scope) adopt(other *scope) {
	names := map[key]*syntax.Binding{}
	maps.Copy(names, other.names)
	maps.Copy(names, s.names)
	s.names = names
}

func (s *scope) visible(space Namespace) []string {
	var names []string
	for ; s != nil; s = s.parent {
		for k := range s.names {
			if k.space == space {
				names = append(names, k.name)
			}
		}
	}
	return names
}

// Names lists what the module defines at its top level. One that could not be read is nil, and defines nothing.
func (m *Module) Names(space Namespace) []string {
	if m == nil {
		return nil
	}
	return m.top.visible(space)
}

func (r *resolver) define(s *scope, space Namespace, name *syntax.Ident, node syntax.Node) *syntax.Binding {
	name.Binding = &syntax.Binding{Name: name, Node: node}
	k := key{space, name.Name}
	switch earlier := s.names[k]; {
	case earlier != nil:
		r.report(diag.Diagnostic{
			Span:    name.Span,
			Message: fmt.Sprintf("%s is defined twice", name.Name),
			Notes:   []diag.Note{{Span: earlier.Name.Span, Message: "it is also defined here"}},
		})
	case space == Values && (name.Name == "true" || name.Name == "false" || name.Name == "null" || name.Name == "if" || name.Name == "std"):
		r.errorf(name, "%s cannot be redefined", name.Name)
	case s.names == nil:
		s.names = map[key]*syntax.Binding{k: name.Binding}
	default:
		s.names[k] = name.Binding
	}
	return name.Binding
}

// declare defines a block's names before any is used, since order does not matter.
func (r *resolver) declare(s *scope, stmts []syntax.Stmt, owner syntax.Node) {
	_, inComponent := owner.(*syntax.Component)
	topLevel := func(stmt syntax.Stmt, what string) {
		if s.parent != nil {
			r.errorf(stmt, "%s belongs at the top level of a file", what)
		}
	}
	for _, stmt := range stmts {
		switch stmt := stmt.(type) {
		case *syntax.Let:
			space := Values
			if stmt.Output {
				space = outputs
			}
			if stmt.Output && !inComponent {
				r.errorf(stmt, "an output belongs directly in the body of a component")
			}
			r.defineLazily(s, space, stmt.Name, stmt)
		case *syntax.Func:
			r.defineLazily(s, Values, stmt.Name, stmt)
		case *syntax.TypeDef:
			topLevel(stmt, "a type")
			r.defineLazily(s, Types, stmt.Name, stmt)
		case *syntax.Component:
			topLevel(stmt, "a component")
			r.defineLazily(s, Kinds, stmt.Name, stmt)
		case *syntax.Plugin:
			topLevel(stmt, "a plugin")
		case *syntax.Import:
			topLevel(stmt, "an import")
			r.declareImport(s, stmt)
		}
	}
}

func (r *resolver) declareImport(s *scope, stmt *syntax.Import) {
	name := Alias(stmt)
	if earlier := s.lookup(Modules, name.Name); earlier != nil && r.moduleOf(earlier) == r.program.Imports[stmt] {
		name.Binding = earlier
		return
	}
	r.define(s, Modules, name, stmt)
}

func (r *resolver) defineLazily(s *scope, space Namespace, name *syntax.Ident, node syntax.Node) {
	r.definitions[r.define(s, space, name, node)] = &definition{scope: s}
}

// moduleOf is nil for an import that is out of place.
func (r *resolver) moduleOf(alias *syntax.Binding) *Module {
	return r.program.Imports[alias.Node.(*syntax.Import)]
}
