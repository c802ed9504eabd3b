package check

import (
	"maps"
	"slices"

	"tend/internal/lang/builtin"
	"tend/internal/lang/ir"
	"tend/internal/lang/syntax"
	"tend/internal/model/types"
)

// library holds the built-ins by module and name. Those with no prefix are in module "".
type library map[string]map[string]*builtin.Func

func newLibrary(modules []builtin.Module) library {
	l := library{}
	for _, module := range modules {
		if l[module.Name] == nil {
			l[module.Name] = map[string]*builtin.Func{}
		}
		for _, fn := range module.Funcs {
			l[module.Name][fn.Name] = fn
		}
	}
	return l
}

func (l library) find(n builtinName) *builtin.Func { return l[n.module][n.name.Name] }

func (l library) topNames() []string {
	return slices.AppendSeq(slices.AppendSeq([]string{"vars"}, maps.Keys(l)), maps.Keys(l[""]))
}

// qualified lists the built-ins that someone who left out the module may mean by name.
func (l library) qualified(name string) []string {
	var found []string
	for _, module := range slices.Sorted(maps.Keys(l)) {
		for _, candidate := range []string{name, "to_" + name} {
			if l[module][candidate] != nil {
				found = append(found, module+"."+candidate)
			}
		}
	}
	return found
}

// builtinName is a name that the program does not define, with any prefix std taken off.
type builtinName struct {
	module string
	name   *syntax.Ident
}

func (n builtinName) String() string {
	if n.module == "" {
		return n.name.Name
	}
	return n.module + "." + n.name.Name
}

func (c *checker) builtinName(e syntax.Expr) (builtinName, bool) {
	switch e := e.(type) {
	case *syntax.Ident:
		return builtinName{name: e}, e.Binding == nil
	case *syntax.Member:
		prefix, ok := c.builtinName(e.Of)
		switch {
		case !ok || prefix.module != "":
		case prefix.name.Name == "std":
			return builtinName{name: &e.Name}, true
		case c.library[prefix.name.Name] != nil:
			return builtinName{prefix.name.Name, &e.Name}, true
		}
	}
	return builtinName{}, false
}

func (c *checker) builtinValue(e syntax.Expr, n builtinName, expected *types.Type) typed {
	name := n.name.Name
	switch fn := c.library.find(n); {
	case fn != nil && fn.Property:
		return typed{c.newBuiltin(e, n, fn), fn.Result}
	case fn != nil:
		return c.builtinAsFunction(e, n, fn, expecting(expected, types.FuncKind))
	case n.module != "":
		return c.fail(n.name, c.suggestOrList(name, slices.Sorted(maps.Keys(c.library[n.module]))), "%s has no member %s", n.module, name)
	case name == "vars" && c.inPolicy():
		return c.fail(e, "", "a policy cannot read vars")
	case name == "vars":
		return typed{&ir.Vars{At: at(e)}, types.Map(types.Str, types.Str)}
	case name == "std" || c.library[name] != nil:
		return c.fail(e, "write "+name+".name; `tend doc "+name+"` lists what it has", "%s is a module, not a value", name)
	}
	return c.undefined(n.name, expected)
}

func (c *checker) newBuiltin(e syntax.Node, n builtinName, fn *builtin.Func) *ir.Builtin {
	return &ir.Builtin{At: at(e), Name: n.String(), Func: fn, Result: fn.Result, Module: c.module.Module}
}

// builtinAsFunction makes a function value that calls fn with its required arguments.
func (c *checker) builtinAsFunction(e syntax.Expr, n builtinName, fn *builtin.Func, expected *types.Type) typed {
	in := instance{}
	for i, param := range fn.Params {
		if expected != nil && i < len(expected.Fields) {
			in.learn(param.Type, expected.Fields[i].Type)
		}
	}
	call := c.newBuiltin(e, n, fn)
	lambda := &ir.Lambda{At: at(e), Body: call}
	var params []types.Field
	for _, param := range fn.Params {
		if param.Variadic {
			call.Args = append(call.Args, &ir.List{At: at(e)})
			continue
		}
		v := addVar(nil, param.Name, nil)
		if param.Default != nil {
			v.Value = constant(e, *param.Default)
		}
		lambda.Params = append(lambda.Params, v)
		call.Args = append(call.Args, &ir.Load{At: at(e), Var: v})
		params = append(params, types.Field{Name: param.Name, Type: in.fill(param.Type), Optional: v.Value != nil})
	}
	call.Result = in.fill(fn.Result)
	return typed{lambda, types.Func(call.Result, params...)}
}

func (c *checker) builtinCall(e *syntax.Call, n builtinName, fn *builtin.Func) typed {
	var params []types.Field
	for _, param := range fn.Params {
		if !param.Variadic {
			params = append(params, types.Field{Name: param.Name, Type: param.Type, Optional: param.Default != nil})
		}
	}
	variadic := len(params) < len(fn.Params)
	args, rest, ok := c.arrange(e, params, variadic)
	if !ok {
		return broken(e)
	}
	args = append(args, rest...)
	paramOf := func(i int) *builtin.Param { return &fn.Params[min(i, len(fn.Params)-1)] }

	// Functions go last, so that the other arguments can tell the types of their parameters.
	in, found := instance{}, make([]typed, len(args))
	for _, functions := range []bool{false, true} {
		for i, arg := range args {
			if pattern := paramOf(i).Type; arg != nil && (required(pattern).Kind == types.FuncKind) == functions {
				found[i] = c.builtinArgument(arg, pattern, in)
			}
		}
	}
	call := c.newBuiltin(e, n, fn)
	for i, arg := range args {
		if param := paramOf(i); arg == nil {
			call.Args = append(call.Args, constant(e, *param.Default))
		} else {
			call.Args = append(call.Args, c.coerce(arg, found[i], in.fill(param.Type), "argument "+param.Name))
		}
	}
	if variadic {
		call.Args = append(call.Args[:len(params)], &ir.List{At: at(e), Items: slices.Clone(call.Args[len(params):])})
	}
	if call.Result = in.fill(fn.Result); fn.Fails {
		return typed{call, never}
	}
	if c.inPolicy() && call.Name == ListsResources {
		call.Result = types.List(c.listedType(rest))
	}
	return typed{call, call.Result}
}

func (c *checker) builtinArgument(arg syntax.Expr, pattern *types.Type, in instance) typed {
	// What earlier arguments bound may still widen, so it guides only the parameters of a function.
	expected := instance{}.fill(pattern)
	if fn := required(pattern); fn.Kind == types.FuncKind {
		expected = types.Func(required(expected).Elem, in.fill(fn).Fields...)
	}
	got := c.expr(arg, expected)
	in.learn(pattern, got.typ)
	return got
}

// shadowHint explains a use of a built-in whose name the program has taken.
func (c *checker) shadowHint(e syntax.Expr) string {
	if name, ok := e.(*syntax.Ident); ok && name.Binding != nil && slices.Contains(c.library.topNames(), name.Name) {
		return "the built-in of this name is std." + name.Name
	}
	return ""
}

// methodHint points from x.upper to str.upper(x).
func (c *checker) methodHint(e *syntax.Member) string {
	if hint := c.shadowHint(e.Of); hint != "" {
		return hint
	}
	if name := e.Name.Name; name == "len" || name == "length" || name == "size" {
		return "write len(x)"
	}
	for _, module := range []string{"str", "list", "map"} {
		if c.library[module][e.Name.Name] != nil {
			return "write " + module + "." + e.Name.Name + "(x)"
		}
	}
	return ""
}
