// Package check gives every expression a type, in every branch, and lowers the program to its ir.
package check

import (
	"fmt"
	"path/filepath"
	"strings"

	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// maxErrors is far more than anyone reads, and bounds the time spent on suggestions.
const maxErrors = 200

type checker struct {
	resolved *resolve.Program
	kinds    *schema.Set
	library  library
	program  *ir.Program

	variables  map[*syntax.Binding]*variable
	components map[*syntax.Binding]*component
	namedTypes map[*syntax.Binding]*types.Type
	targets    map[string]*target
	// referents tells what the refs of a type name, where that is known.
	referents map[*types.Type]*target
	// homes gives the place where each top-level type and component is defined.
	homes map[*syntax.Binding]place

	// test is nil unless the last module is one.
	test *Test
	// listed is nil, except in a policy. It gives the kinds that the refs of a type may name, where that is known.
	listed map[*types.Type][]*schema.Kind
	// findings is nil, except in a survey.
	findings map[syntax.Expr]finding

	place
	errors diag.List
}

// place is what the checker knows at one point of the program.
type place struct {
	module *module
	scope  *scope
	// present lists the optionals that are known not to be null.
	present *presence
	// guarded is set on the left of ??, where reading from null is merely absent.
	guarded bool
}

type module struct {
	*ir.Module
	// origin marks its strings; it is nil when the program has no other module.
	origin *value.Origin
	entry  bool
}

// scope lists the names in force, for suggestions.
type scope struct {
	parent *scope
	names  []string
}

// Check checks a resolved program. The result is nil if there are errors.
func Check(resolved *resolve.Program, kinds *schema.Set, builtins []builtin.Module) (*ir.Program, diag.List) {
	return newChecker(resolved, kinds, builtins).run()
}

// Types checks a resolved program, and gives a way to ask for the type of a name that it defines.
func Types(resolved *resolve.Program, kinds *schema.Set, builtins []builtin.Module) (func(*syntax.Ident) *types.Type, diag.List) {
	c := newChecker(resolved, kinds, builtins)
	_, errs := c.run()
	return c.typeOfName, errs
}

func (c *checker) typeOfName(name *syntax.Ident) *types.Type {
	if v := c.variables[name.Binding]; v != nil {
		return v.typ
	}
	return c.namedTypes[name.Binding]
}

func newChecker(resolved *resolve.Program, kinds *schema.Set, builtins []builtin.Module) *checker {
	c := &checker{
		resolved:   resolved,
		kinds:      kinds,
		library:    newLibrary(builtins),
		program:    &ir.Program{Defaults: map[*types.Field]*ir.Var{}, Tracked: map[string]bool{}},
		variables:  map[*syntax.Binding]*variable{},
		components: map[*syntax.Binding]*component{},
		namedTypes: map[*syntax.Binding]*types.Type{},
		targets:    map[string]*target{},
		referents:  map[*types.Type]*target{},
		homes:      map[*syntax.Binding]place{},
	}
	for _, kind := range kinds.Kinds() {
		c.newTarget(&ir.Target{Kind: kind})
	}
	return c
}

func (c *checker) run() (*ir.Program, diag.List) {
	for i, source := range c.resolved.Modules {
		c.checkModule(i, source)
	}
	if len(c.errors) > 0 {
		return nil, c.errors
	}
	return c.program, nil
}

func (c *checker) checkModule(index int, source *resolve.Module) {
	m := &module{Module: &ir.Module{Index: index, Key: source.Key, Dir: filepath.Dir(source.Path)}, entry: source == c.resolved.Entry}
	if len(c.resolved.Modules) > 1 {
		m.origin = &value.Origin{File: source.Path, Literal: true}
	}
	m.Body = &ir.Block{Module: m.Module}
	c.program.Modules = append(c.program.Modules, m.Module)
	c.place = place{module: m, scope: &scope{names: source.Names(resolve.Modules)}}
	c.declare(m.Body, nil, source.File.Body.Stmts)
	m.Failed = c.statements(m.Body, source.File.Body.Stmts)
}

// moveTo goes on at another place, and gives the way back.
func (c *checker) moveTo(p place) (back func()) {
	outer := c.place
	c.place = p
	return func() { c.place = outer }
}

func (c *checker) enterScope() { c.scope = &scope{parent: c.scope} }

func (c *checker) report(at syntax.Node, hint, format string, args ...any) {
	if !c.hasSaidEnough() {
		c.errors = append(c.errors, diag.Diagnostic{Span: at.Where(), Message: fmt.Sprintf(format, args...), Hint: hint})
	}
}

// hasSaidEnough lets a hint go unmade, which for each of many unknown names would list all the known ones.
func (c *checker) hasSaidEnough() bool { return len(c.errors) >= maxErrors }

// fail reports an expression, and gives a stand-in that causes no further error.
func (c *checker) fail(at syntax.Node, hint, format string, args ...any) typed {
	c.report(at, hint, format, args...)
	return broken(at)
}

func (c *checker) suggest(word string, candidates []string) string {
	if c.hasSaidEnough() {
		return ""
	}
	return diag.DidYouMean(word, candidates)
}

// suggestOrList falls back on naming all the candidates, if they are few.
func (c *checker) suggestOrList(word string, candidates []string) string {
	const most = 40
	hint := c.suggest(word, candidates)
	if hint != "" || len(candidates) == 0 || len(candidates) > most {
		return hint
	}
	return "choose from " + strings.Join(candidates, ", ")
}

// typed is a lowered expression with its type.
type typed struct {
	expr ir.Expr
	typ  *types.Type
}

func at(node syntax.Node) ir.At { return ir.At{Span: node.Where()} }

func constant(node syntax.Node, v value.Value) *ir.Const { return &ir.Const{At: at(node), Value: v} }

func broken(node syntax.Node) typed { return typed{constant(node, value.Null()), never} }
