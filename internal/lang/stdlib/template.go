package stdlib

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/render"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

func templateFunc(modules []builtin.Module) *builtin.Func {
	funcs := sync.OnceValue(func() map[string]*builtin.Func { return templateFuncs(modules) })
	// The file is read even while the data is unknown, so that `check` finds its syntax errors.
	dot := optional("data", types.Any, value.Map())
	dot.Lenient = true
	return &builtin.Func{
		Name: "template", Doc: "Renders a file in the syntax of Go's text/template, with `data` as its dot, and follows the file live. A missing key is an error with the template's line. If `data` holds a secret, the result is one.",
		Example: `template("templates/site.conf.tmpl", {port = 80})`,
		Params:  params(param("path", types.Str), dot), Result: types.Str,
		// It sees to secrecy itself, so that errors keep their line.
		Selects: true,
		Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
			loaded, err := readPath(func(p source.Place) builtin.Source { return source.Template{Place: p} })(c, args)
			if err != nil {
				return value.Value{}, err
			}
			parsed, ok := loaded.Func().(*render.Template)
			if !ok {
				return value.Value{}, fmt.Errorf("%s was not loaded as a template", args[0])
			}
			text, err := parsed.Render(templateEnv{c, funcs()}, args[1])
			return text, source.Located(err)
		},
	}
}

// templateEnv lets a template call built-ins, with the checks that the evaluator would make.
type templateEnv struct {
	builtin.Context
	funcs map[string]*builtin.Func
}

func (e templateEnv) FuncNames() []string { return slices.Collect(maps.Keys(e.funcs)) }

func (e templateEnv) Func(name string) render.Func {
	f := e.funcs[name]
	if f == nil {
		return nil
	}
	return func(given []value.Value) (value.Value, error) {
		args, err := bind(f.Params, given)
		if err != nil {
			return value.Value{}, err
		}
		result, err := f.Call(e.Context, args)
		switch {
		case f.Selects || !slices.ContainsFunc(args, value.Value.IsSecret):
			return result, err
		case err != nil:
			return value.Value{}, errors.New("it failed on a secret, so the reason is withheld")
		}
		return result.Conceal(), nil
	}
}

// bind gives one argument for each parameter.
func bind(parameters []builtin.Param, given []value.Value) ([]value.Value, error) {
	args := make([]value.Value, len(parameters))
	for i, p := range parameters {
		expected := p.Type
		switch {
		case p.Variadic:
			args[i], expected, given = value.List(given...), types.List(p.Type), nil
		case len(given) > 0:
			args[i], given = given[0], given[1:]
		case p.Default != nil:
			args[i] = *p.Default
		default:
			return nil, fmt.Errorf("the argument %s is missing", p.Name)
		}
		if !fits(args[i], expected) {
			return nil, fmt.Errorf("the argument %s must be %s, not %s", p.Name, expected, args[i].Kind())
		}
	}
	if len(given) > 0 {
		return nil, fmt.Errorf("it takes at most %d arguments", len(parameters))
	}
	return args, nil
}

// fits looks into lists too, which is as deep as the types of template functions go.
func fits(v value.Value, t *types.Type) bool {
	switch t.Kind {
	case types.OptionalKind:
		return v.IsNull() || fits(v, t.Elem)
	case types.UnionKind:
		return slices.ContainsFunc(t.Choices, func(choice *types.Type) bool { return fits(v, choice) })
	case types.ListKind:
		anything := t.Elem.Kind == types.AnyKind || t.Elem.Kind == types.VarKind
		return t.Admits(v) && (anything || !slices.ContainsFunc(v.Items(), func(item value.Value) bool { return !fits(item, t.Elem) }))
	}
	return t.Admits(v)
}
