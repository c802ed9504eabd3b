package resolve

import (
	"slices"
	"strings"

	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
)

const (
	maxErrors = 200
	maxFields = 10_000
)

// maxDepth bounds how deep a walk goes that follows names to their definitions, as later passes do.
const maxDepth = 100_000

// definition is the progress made on something that may be used before it is defined.
type definition struct {
	scope          *scope
	entered, ended bool
	// height is how many levels lie beneath it, through all that it uses.
	height int
}

// resolver leaves a name that the program does not define unbound, for the checker to look up among the built-ins.
type resolver struct {
	program     *Program
	definitions map[*syntax.Binding]*definition
	// path lists the definitions being resolved, each used by the one before.
	path           []*syntax.Binding
	depth, deepest int
	tooDeep        bool
	errors         diag.List
}

// Bind ties each name of a program that has been read to its definition.
func Bind(program *Program) diag.List { return bind(program, nil) }

// BindTest is Bind for a program whose last module is a test. That sees the entry's names too, beneath its own.
func BindTest(program *Program) diag.List {
	return bind(program, program.Modules[len(program.Modules)-1])
}

func bind(program *Program, test *Module) diag.List {
	r := &resolver{program: program, definitions: map[*syntax.Binding]*definition{}}
	for _, module := range program.Modules {
		module.top = &scope{}
		r.declare(module.top, module.File.Body.Stmts, nil)
		if module == test {
			module.top.adopt(program.Entry.top)
		}
		walkAll(r, module.top, module.File.Body.Stmts)
	}
	return r.errors
}

func (r *resolver) errorf(at syntax.Node, format string, args ...any) {
	r.report(diag.Errorf(at.Where(), format, args...))
}

func (r *resolver) report(d diag.Diagnostic) {
	if len(r.errors) < maxErrors {
		r.errors = append(r.errors, d)
	}
}

// limitFields keeps the checker quick, since it finds a field by going through them all.
func (r *resolver) limitFields(at syntax.Node, count int) {
	if count > maxFields {
		r.errorf(at, "a record or a list of parameters is limited to %d names; for more, use a map", maxFields)
	}
}

// reach notes that the walk goes depth levels deep, and reports whether it may.
func (r *resolver) reach(depth int, at syntax.Node) bool {
	r.deepest = max(r.deepest, depth)
	if depth > maxDepth && !r.tooDeep {
		r.tooDeep = true
		r.errorf(at, "definitions and expressions nest more than %d deep", maxDepth)
	}
	return !r.tooDeep
}

func (r *resolver) use(name *syntax.Ident, binding *syntax.Binding) {
	if name.Binding = binding; binding != nil {
		binding.Used = true
		r.enter(name)
	}
}

// enter resolves the definition of name, once.
func (r *resolver) enter(name *syntax.Ident) {
	def := r.definitions[name.Binding]
	switch {
	case def == nil:
		return
	case !def.entered:
		outerDeepest := r.deepest
		def.entered, r.deepest = true, r.depth
		r.path = append(r.path, name.Binding)
		r.definition(def.scope, name.Binding.Node)
		r.path = r.path[:len(r.path)-1]
		def.ended, def.height, r.deepest = true, r.deepest-r.depth, outerDeepest
	case !def.ended:
		r.refuseRecursion(name)
	}
	r.reach(r.depth+def.height, name)
}

func (r *resolver) refuseRecursion(name *syntax.Ident) {
	const longest = 20
	if len(r.errors) >= maxErrors {
		return
	}
	cycle := r.path[slices.Index(r.path, name.Binding):]
	d := diag.Diagnostic{Span: name.Span, Hint: "the language has no recursion"}
	var names []string
	for _, step := range cycle[:min(len(cycle), longest)] {
		names = append(names, step.Name.Name)
		d.Notes = append(d.Notes, diag.Note{Span: step.Name.Span, Message: step.Name.Name + " is defined here"})
	}
	if len(cycle) > longest {
		names = append(names, "…")
	}
	if _, isLet := name.Binding.Node.(*syntax.Let); isLet && len(cycle) == 1 {
		d.Hint = "a let is in force in its own value too; choose another name, or reach a built-in as std." + name.Name
	}
	d.Message = name.Name + " depends on itself: " + strings.Join(append(names, name.Name), " -> ")
	r.report(d)
}

func (r *resolver) definition(s *scope, node syntax.Node) {
	switch node := node.(type) {
	case *syntax.Let:
		r.walk(s, node.Type, node.Value)
	case *syntax.Func:
		r.walk(s, node.Lambda)
	case *syntax.TypeDef:
		r.walk(s, node.Type)
	case *syntax.Component:
		inner := s.child()
		node.Instance = r.define(inner, Values, &syntax.Ident{At: node.Name.At, Name: "name"}, node)
		for _, param := range node.Params {
			if param.Name.Name == "name" {
				r.errorf(param.Name, "name is the instance's name, and needs no parameter")
				inner = inner.child()
			}
		}
		r.params(inner, node.Params)
		r.block(inner, node.Body.Stmts, node)
	}
}

// params defines each in s, where later defaults can see it.
func (r *resolver) params(s *scope, params []*syntax.Param) {
	if len(params) > 0 {
		r.limitFields(params[0].Name, len(params))
	}
	for _, param := range params {
		r.walk(s, param.Type, param.Default)
		r.define(s, Values, param.Name, param)
	}
}

func (r *resolver) block(s *scope, stmts []syntax.Stmt, owner syntax.Node) {
	r.declare(s, stmts, owner)
	for _, stmt := range stmts {
		r.walk(s, stmt)
	}
}

func (r *resolver) loop(s *scope, loop syntax.Loop, node syntax.Node) *scope {
	r.walk(s, loop.Over)
	inner := s.child()
	if loop.Key != nil && (loop.Key.Name != "_" || loop.Value.Name != "_") {
		r.define(inner, Values, loop.Key, node)
	}
	r.define(inner, Values, loop.Value, node)
	return inner
}

func (r *resolver) qualified(s *scope, space Namespace, name *syntax.Qualified) {
	if name.Module == nil {
		r.use(&name.Name, s.lookup(space, name.Name.Name))
	} else if alias := s.lookup(Modules, name.Module.Name); alias != nil {
		r.imported(name.Module, alias, space, &name.Name)
	}
}

func (r *resolver) imported(prefix *syntax.Ident, alias *syntax.Binding, space Namespace, name *syntax.Ident) {
	r.use(prefix, alias)
	if module := r.moduleOf(alias); module != nil {
		r.use(name, module.top.lookup(space, name.Name))
	}
}
