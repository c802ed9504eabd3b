// Package assist answers an editor's questions about a place in a source.
//
// For each place it can list the symbols that may stand there. Completion
// offers them all; hover and definition pick the one that does stand there.
package assist

import (
	"slices"
	"sync"

	"tend/internal/lang/check"
	"tend/internal/lang/reference"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/manual"
)

// View is one file, as part of its program.
type View struct {
	check.Subject
	survey *check.Survey
	own    *resolve.Module
	files  map[*diag.File]*syntax.File

	kindTopics, builtinTopics func() manual.Topics
}

// NewView takes a program that is bound. own is the module in question; if that is nil, nothing has an answer.
func NewView(subject check.Subject, own *resolve.Module) *View {
	if own == nil {
		return &View{own: &resolve.Module{File: &syntax.File{Source: &diag.File{}, Body: &syntax.Block{}}}, survey: &check.Survey{}}
	}
	v := &View{Subject: subject, survey: subject.Survey(), own: own, files: map[*diag.File]*syntax.File{}}
	for _, module := range subject.Resolved.Modules {
		v.files[module.File.Source] = module.File
	}
	v.kindTopics = sync.OnceValue(func() manual.Topics { return manual.Kinds(v.Kinds) })
	v.builtinTopics = sync.OnceValue(func() manual.Topics { return reference.Builtins(v.Builtins) })
	return v
}

// site is a place in the file.
type site struct {
	*View
	offset int
	// path leads from the file's body down to the innermost node that holds the place.
	path []syntax.Node
}

func (v *View) siteAt(offset int) site {
	s := site{v, offset, []syntax.Node{v.own.File.Body}}
	for _, stmt := range slices.Backward(v.own.File.Body.Stmts) {
		if s.in(stmt) {
			syntax.Inspect(stmt, func(node syntax.Node) {
				if s.in(node) {
					s.path = append(s.path, node)
				}
			})
			break
		}
	}
	v.survey.Reach(s.path)
	return s
}

func (s site) in(node syntax.Node) bool {
	span := node.Where()
	return int(span.Start) <= s.offset && s.offset < int(span.End)
}

// above gives the innermost node for 0, its parent for 1, and nil above the file.
func (s site) above(levels int) syntax.Node {
	if levels >= len(s.path) {
		return nil
	}
	return s.path[len(s.path)-1-levels]
}

// fieldAt gives the name of the field that the place is in, or nil.
func (s site) fieldAt(fields []syntax.Field) *syntax.Ident {
	for i := range fields {
		if s.in(fields[i].Name) {
			return &fields[i].Name
		}
	}
	return nil
}

// choice is a name, and what it could be.
type choice struct {
	// name is nil if the place is in no name.
	name    *syntax.Ident
	symbols []Symbol
	// set lists the fields beside it, which cannot be given again.
	set []syntax.Field
}

func (s site) choice() choice {
	switch node := s.above(0).(type) {
	case *syntax.Ident:
		if kind := qualifiedOf(s.above(1)); kind != nil && kind.Module == node {
			return choice{name: node, symbols: s.modules()}
		}
		return choice{name: node, symbols: s.values()}
	case *syntax.Resource:
		if s.in(node.Kind.Name) {
			return choice{name: &node.Kind.Name, symbols: s.statements(node)}
		}
		return choice{s.fieldAt(node.Fields), s.fields(node), node.Fields}
	case *syntax.Reference:
		if s.in(node.Kind.Name) {
			return choice{name: &node.Kind.Name, symbols: s.kinds(node.Kind.Module)}
		}
	case *syntax.NamedType:
		if s.in(node.Name.Name) {
			return choice{name: &node.Name.Name, symbols: s.types(node.Name.Module)}
		}
	case *syntax.Member:
		if s.in(node.Name) {
			return choice{name: &node.Name, symbols: s.members(node.Of)}
		}
	case *syntax.Record:
		return choice{s.fieldAt(node.Fields), assigned(s.literalFields(node)), node.Fields}
	case *syntax.Call:
		return choice{s.fieldAt(node.Args), assigned(s.callee(node).Params), node.Args}
	case *syntax.Given:
		return choice{name: s.fieldAt([]syntax.Field{node.Field}), symbols: s.givens()}
	}
	return choice{}
}

func qualifiedOf(node syntax.Node) *syntax.Qualified {
	switch node := node.(type) {
	case *syntax.Resource:
		return &node.Kind
	case *syntax.Reference:
		return &node.Kind
	case *syntax.NamedType:
		return &node.Name
	}
	return nil
}

// defines reports whether the place is in a name where that is defined.
func (s site) defines() bool {
	name, ok := s.above(0).(*syntax.Ident)
	param, inParam := s.above(1).(*syntax.Param)
	return ok && (name.Binding != nil && name.Binding.Name == name || inParam && param.Name == name)
}
