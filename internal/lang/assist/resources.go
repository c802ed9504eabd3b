package assist

import (
	"slices"

	"tend/internal/lang/reference"
	"tend/internal/lang/syntax"
)

// walk visits statements, and those in their bodies, each with the block that it is in.
func walk(block *syntax.Block, visit func(syntax.Stmt, *syntax.Block)) {
	var into func(stmt syntax.Stmt)
	into = func(stmt syntax.Stmt) {
		switch stmt := stmt.(type) {
		case *syntax.Block:
			walk(stmt, visit)
		case *syntax.If:
			walk(stmt.Then, visit)
			into(stmt.Else)
		case *syntax.For:
			walk(stmt.Body, visit)
		case *syntax.Component:
			walk(stmt.Body, visit)
		case *syntax.Test:
			walk(stmt.Body, visit)
		}
	}
	for _, stmt := range block.Stmts {
		visit(stmt, block)
		into(stmt)
	}
}

// declarations lists the resources that a reference at the place could name as they
// spell it: those with a plain name, and the others in the blocks around the place.
func (s site) declarations() (all []*syntax.Resource) {
	for _, module := range slices.Backward(s.Resolved.Modules) {
		walk(module.File.Body, func(stmt syntax.Stmt, block *syntax.Block) {
			resource, ok := stmt.(*syntax.Resource)
			if !ok || resource.Verb != "" || slices.Contains(s.path, syntax.Node(resource)) {
				return
			}
			if _, plain := resource.Name.(*syntax.Literal); plain || slices.Contains(s.path, syntax.Node(block)) {
				all = append(all, resource)
			}
		})
	}
	return all
}

func (s site) declarationsOf(kind syntax.Qualified) []*syntax.Resource {
	return slices.DeleteFunc(s.declarations(), func(r *syntax.Resource) bool {
		return r.Kind.Name.Binding != kind.Name.Binding || r.Kind.Name.Name != kind.Name.Name
	})
}

func (v *View) resource(stmt *syntax.Resource, name string) Symbol {
	return Symbol{Name: name, Sort: Resource, Usage: syntax.Text(stmt.Kind) + " " + reference.Spelling(stmt.Name), Doc: v.doc(stmt), At: stmt.Name.Where()}
}

// references lists the declarations as whole references, where this file can spell their kinds.
func (s site) references() (symbols []Symbol) {
	own := map[*syntax.Binding]bool{}
	for _, stmt := range s.tops() {
		if component, ok := stmt.(*syntax.Component); ok {
			own[component.Name.Binding] = true
		}
	}
	for _, stmt := range s.declarations() {
		kind := syntax.Text(stmt.Kind)
		if own[stmt.Kind.Name.Binding] || stmt.Kind.Name.Binding == nil || stmt.Span.File == s.own.File.Source {
			symbols = append(symbols, s.resource(stmt, "@"+kind+"["+syntax.Text(stmt.Name)+"]"))
		}
	}
	return symbols
}

// referents lists the declarations that a reference names.
func (s site) referents(ref *syntax.Reference) (symbols []Symbol) {
	key := func(name syntax.Expr) string {
		text, plain := stringOf(name)
		if !plain {
			return syntax.Text(name)
		}
		if kind := s.Kinds.Kind(ref.Kind.Name.Name); kind != nil && ref.Kind.Name.Binding == nil {
			if canonical, err := kind.Canonical(text); err == nil {
				text = canonical
			}
		}
		return "=" + text
	}
	wanted := key(ref.Name)
	for _, stmt := range s.declarationsOf(ref.Kind) {
		if key(stmt.Name) == wanted {
			symbols = append(symbols, s.resource(stmt, ""))
		}
	}
	return symbols
}

// Entry is one line of an outline.
type Entry struct {
	Symbol
	// Within names the component or test that it is in, if any.
	Within string
}

// Outline lists what a source defines and declares, in order.
func Outline(text string) (entries []Entry) {
	parser := syntax.Parser{Tests: true}
	file, _ := parser.Sketch("", []byte(text)) // The diagnostics show the errors.
	var outer Symbol
	walk(file.Body, func(stmt syntax.Stmt, _ *syntax.Block) {
		entry := Entry{Symbol: Symbol{At: stmt.Where()}}
		if entry.At.Start < outer.At.End {
			entry.Within = outer.Name
		}
		switch stmt := stmt.(type) {
		case *syntax.Let:
			entry.Name, entry.Sort = stmt.Name.Name, Variable
		case *syntax.Func:
			entry.Name, entry.Sort = stmt.Name.Name, Function
		case *syntax.TypeDef:
			entry.Name, entry.Sort = stmt.Name.Name, Type
		case *syntax.Component:
			entry.Name, entry.Sort = stmt.Name.Name, Kind
			outer = entry.Symbol
		case *syntax.Test:
			entry.Name, entry.Sort = "test "+reference.Spelling(stmt.Name), Function
			outer = entry.Symbol
		case *syntax.Resource:
			entry.Name, entry.Sort = syntax.Text(stmt.Kind)+" "+reference.Spelling(stmt.Name), Resource
		default:
			return
		}
		entries = append(entries, entry)
	})
	return entries
}
