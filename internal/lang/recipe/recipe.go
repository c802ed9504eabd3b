// Package recipe tells from a program's text alone whether a statement that uses secrets works as it did in another version.
package recipe

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/lang/ir"
	"tend/internal/model/diag"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// Files identifies those of a program by what they hold.
type Files struct {
	At func(path string) string
	// Data covers all but the sources.
	Data func() string
}

// Book has the recipes of one program.
type Book struct {
	code  *ir.Program
	files Files
	// nested has each declaration, after the ifs and loops around it in its file or component.
	nested     map[diag.Span][]step
	components map[*ir.Component]bool
	recipes    map[string]string
}

type step struct {
	stmt ir.Stmt
	// otherwise is set for the way into an else.
	otherwise bool
	module    *ir.Module
}

// Open indexes a program.
func Open(code *ir.Program, files Files) *Book {
	b := &Book{code: code, files: files, nested: map[diag.Span][]step{}, components: map[*ir.Component]bool{}, recipes: map[string]string{}}
	for _, module := range code.Modules {
		b.index(module.Body, nil)
	}
	return b
}

func (b *Book) index(block *ir.Block, outer []step) {
	if block == nil {
		return
	}
	for _, stmt := range block.Stmts {
		into := func(otherwise bool) []step { return append(slices.Clip(outer), step{stmt, otherwise, block.Module}) }
		switch stmt := stmt.(type) {
		case *ir.If:
			b.index(stmt.Then, into(false))
			b.index(stmt.Else, into(true))
		case *ir.For:
			b.index(stmt.Body, into(false))
		case *ir.Resource:
			b.nested[stmt.Span] = into(false)
			if component := stmt.Target.Component; component != nil && !b.components[component] {
				b.components[component] = true
				b.index(component.Body, nil)
			}
		}
	}
}

// Of digests all the code and files that decide a declaration's fields. spans has those of the component instances around
// it, the outermost first, and then its own. The result is empty if it uses no secret, or reads what a program can change.
func (b *Book) Of(spans []diag.Span) string {
	key := fmt.Sprint(spans)
	if recipe, known := b.recipes[key]; known {
		return recipe
	}
	sum := sha256.New()
	w := &writer{Book: b, to: sum, vars: map[*ir.Var]int{}, types: map[*types.Type]int{}}
	for _, span := range spans {
		w.opaque = w.opaque || b.nested[span] == nil
		for _, s := range b.nested[span] {
			w.step(s)
		}
	}
	if b.recipes[key] = ""; w.secret && !w.opaque {
		b.recipes[key] = fmt.Sprintf("%x", sum.Sum(nil))
	}
	return b.recipes[key]
}

// writer spells code out, with no positions. Variables and types get numbers as they are met.
type writer struct {
	*Book
	to             io.Writer
	vars           map[*ir.Var]int
	types          map[*types.Type]int
	secret, opaque bool
}

func (w *writer) word(format string, args ...any) {
	_, _ = fmt.Fprintf(w.to, format+";", args...) // A hash takes all that it is given.
}

func (w *writer) step(s step) {
	switch w.word("%T %t %q", s.stmt, s.otherwise, s.module.Key); stmt := s.stmt.(type) {
	case *ir.If:
		w.expr(stmt.Cond)
	case *ir.For:
		w.loop(stmt.Loop)
	case *ir.Resource:
		w.word("%d %q %d", stmt.Verb, stmt.Target.Label(), len(stmt.Fields))
		w.expr(stmt.Name)
		for _, field := range stmt.Fields {
			w.word("%q %d %d", field.Name, field.Role, field.Slot)
			if w.expr(field.Value); field.Role == ir.SourcePath {
				w.file(field.Value, s.module)
			}
		}
	}
}

func (w *writer) loop(loop ir.Loop) {
	w.variables(loop.Key, loop.Value)
	w.expr(loop.Over)
}

func (w *writer) variables(vars ...*ir.Var) {
	w.word("%d", len(vars))
	for _, v := range vars {
		if number, met := w.vars[v]; met || v == nil {
			w.word("$%d", number)
			continue
		}
		w.vars[v] = len(w.vars) + 1
		if w.word("%q %t", v.Key, v.NullIsUnset); v.Block != nil {
			// A relative path starts from the file that spells it.
			w.word("%q", v.Block.Module.Key)
		}
		w.expr(v.Value)
	}
}

func (w *writer) expr(x ir.Expr) {
	switch w.word("(%T", x); x := x.(type) {
	case nil, *ir.Vars, *ir.List, *ir.Index, *ir.Conditional, *ir.Assert:
	case *ir.Const:
		w.constant(x.Value)
	case *ir.Load:
		w.variables(x.Var)
	case *ir.Interpolation:
		w.word("%q", x.Texts)
	case *ir.Map:
		w.word("%t", x.Record)
	case *ir.Unary:
		w.word("%q", x.Op)
	case *ir.Binary:
		w.word("%q", x.Op)
	case *ir.Comprehension:
		w.word("%t", x.Key == nil)
		for _, clause := range x.Clauses {
			w.word("%t", clause.Cond == nil)
			w.variables(clause.Key, clause.Value)
		}
	case *ir.Scoped:
		w.variables(x.Vars...)
		w.expr(x.Result)
		return
	case *ir.Lambda:
		w.variables(x.Params...)
		w.expr(x.Body)
		return
	case *ir.Call:
		for _, arg := range x.Args {
			w.word("%t", arg == nil)
		}
	case *ir.Builtin:
		w.builtin(x)
	case *ir.Convert:
		w.typ(x.Type)
	case *ir.Reference:
		w.word("%q %t", x.Target.Label(), x.Optional)
		w.opaque = w.opaque || w.code.Tracked[x.Target.Label()]
	default:
		w.opaque = true
	}
	for _, part := range ir.Parts(x) {
		w.expr(part)
	}
	w.word(")")
}

func (w *writer) constant(v value.Value) {
	text, scalar := v.Text()
	w.word("%d %d %q", v.Kind(), v.Len(), text)
	w.opaque = w.opaque || !scalar && !slices.Contains([]value.Kind{value.NullKind, value.ListKind, value.MapKind, value.RecordKind}, v.Kind())
	for key, item := range v.All() {
		w.constant(key)
		w.constant(item)
	}
}

func (w *writer) builtin(x *ir.Builtin) {
	w.word("%q %q", x.Name, x.Module.Key)
	w.typ(x.Result)
	module, name, _ := strings.Cut(x.Name, ".")
	switch w.secret = w.secret || module == "secret"; {
	case module == "fs", module == "cluster", x.Name == "path.absolute":
		w.opaque = true
	case x.Name == "template", x.Name == "secret.file", x.Name == "secret.decrypt", name == "layers", name == "load" && module != "sys":
		w.file(x.Args[0], x.Module)
	}
}

// file covers what a path may lead to.
func (w *writer) file(path ir.Expr, module *ir.Module) {
	switch literal, ok := path.(*ir.Const); {
	case !ok || literal.Value.Kind() != value.StrKind:
		w.word("%q", w.files.Data())
	case !filepath.IsAbs(literal.Value.Str()):
		w.word("%q", w.files.At(filepath.Join(module.Dir, literal.Value.Str())))
	}
}

func (w *writer) typ(t *types.Type) {
	if number, met := w.types[t]; met || t == nil {
		w.word("#%d", number)
		return
	}
	w.types[t] = len(w.types) + 1
	w.word("%d %q %d %d", t.Kind, t.Name, len(t.Fields), len(t.Choices))
	for i, field := range t.Fields {
		w.word("%q %t", field.Name, field.Optional)
		w.typ(field.Type)
		w.variables(w.code.Defaults[&t.Fields[i]])
	}
	for _, part := range append([]*types.Type{t.Key, t.Elem}, t.Choices...) {
		w.typ(part)
	}
}
