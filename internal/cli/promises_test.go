package cli

import (
	"encoding"
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"tend/internal/testkit/promise"
)

func wholeModel(t *testing.T) *kong.Node {
	parser, err := newParser(&commands{})
	if err != nil {
		t.Fatal(err)
	}
	return parser.Model.Node
}

func titleOf(command *kong.Node) string {
	if command.Parent == nil {
		return command.Name
	}
	return titleOf(command.Parent) + " " + command.Name
}

// shown lists a command and those beneath it. The hidden ones are for tend itself.
func shown(command *kong.Node) []*kong.Node {
	all := []*kong.Node{command}
	for _, child := range command.Children {
		if !child.Hidden {
			all = append(all, shown(child)...)
		}
	}
	return all
}

func TestPromisedCommands(t *testing.T) {
	var list promise.List
	for _, command := range shown(wholeModel(t)) {
		promiseCommand(&list, command)
	}
	settings, err := settingNames()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range settings {
		list.Add("config key %s", name)
	}
	list.Hold(t, "commands")
}

func promiseCommand(list *promise.List, command *kong.Node) {
	title := titleOf(command)
	// All that is required shares a line, since more of it is a break.
	required := []string{title}
	for i, argument := range command.Positional {
		promiseValue(list, title+" argument "+string(rune('1'+i)), argument)
		if argument.Required {
			required = append(required, "ARGUMENT")
		}
	}
	for _, flag := range slices.DeleteFunc(slices.Clone(command.Flags), func(flag *kong.Flag) bool { return flag.Hidden }) {
		name := title + " --" + flag.Name
		if promiseValue(list, name, flag.Value); flag.Required {
			required = append(required, "--"+flag.Name)
		}
		if flag.Short != 0 {
			list.Add("%s is also -%c", name, flag.Short)
		}
		if flag.Tag.Negatable != "" {
			list.Add("%s is negatable", name)
		}
		for _, variable := range flag.Envs {
			list.Add("%s is also $%s", name, variable)
		}
	}
	list.Add("%s", strings.Join(required, " "))
	if command.DefaultCmd != nil {
		list.Add("%s means %s", title, titleOf(command.DefaultCmd))
	}
}

func promiseValue(list *promise.List, name string, value *kong.Value) {
	terms := takes(value.Target.Type())
	if value.Flag != nil && value.IsSlice() && value.Tag.Sep > 0 {
		terms += ", split at " + string(value.Tag.Sep)
	}
	if value.Default != "" {
		terms += ", default " + value.Default
	}
	list.Add("%s takes %s", name, terms)
	for _, choice := range value.EnumSlice() {
		if choice != "" {
			list.Add("%s may be %s", name, choice)
		}
	}
}

func takes(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Pointer:
		return takes(t.Elem())
	case t.Kind() == reflect.Int64 && (t == reflect.TypeFor[time.Duration]() || t.PkgPath() != ""):
		return "a duration"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "text"
	case t.Kind() == reflect.Slice:
		return takes(t.Elem()) + ", repeated"
	case t.Kind() == reflect.Map:
		return "KEY=VALUE, repeated"
	case t.Kind() == reflect.Bool:
		return "nothing"
	case t.ConvertibleTo(reflect.TypeFor[float64]()):
		return "a number"
	}
	return "text"
}

func TestPromisedOutput(t *testing.T) {
	source := promise.Load(t, "tend/internal/cli")
	var shapes promise.Shapes
	record := func(title, receiver, method string) {
		owner := source.Find(t, receiver)
		found, _, _ := types.LookupFieldOrMethod(types.NewPointer(owner.Type()), true, owner.Pkg(), method)
		if found == nil {
			t.Fatalf("%s has no method %s", receiver, method)
		}
		search := printed{source: source, seen: map[string]bool{}}
		search.follow(found.(*types.Func), nil)
		for _, document := range search.documents {
			// The history is printed an event at a time, and the list of documents has those.
			if document != source.Find(t, "history.Event").Type() {
				shapes.Document(title, document)
			}
		}
	}
	record("any failure", "cli.app", "printError")
	for _, command := range shown(wholeModel(t)) {
		if len(command.Children) == 0 {
			target := command.Target.Type()
			record(titleOf(command), strings.TrimPrefix(target.PkgPath(), "tend/")+"."+target.Name(), "Run")
		}
	}
	if len(shapes.List) == 0 {
		t.Fatal("no command was found to print JSON")
	}
	shapes.Hold(t, "output")
}

// printed finds the types that a function hands to a json.Encoder, by itself or through the command line's other functions.
type printed struct {
	source    promise.Source
	seen      map[string]bool
	documents []types.Type
}

func (p *printed) follow(function *types.Func, arguments []types.Type) {
	key := function.FullName()
	for _, argument := range arguments {
		key += " " + argument.String()
	}
	// What package agentless encodes goes to another tend.
	if function.Pkg() == nil || !strings.HasPrefix(function.Pkg().Path(), "tend/internal/cli") || function.Pkg().Name() == "agentless" || p.seen[key] {
		return
	}
	p.seen[key] = true
	owner := p.source[function.Pkg().Path()]
	for _, file := range owner.Files {
		for _, declaration := range file.Decls {
			if d, ok := declaration.(*ast.FuncDecl); ok && owner.Info.Defs[d.Name] == function {
				p.read(owner.Info, d.Body, arguments)
			}
		}
	}
}

func (p *printed) read(info *types.Info, body ast.Node, arguments []types.Type) {
	actual := func(t types.Type) types.Type {
		if parameter, ok := t.(*types.TypeParam); ok && parameter.Index() < len(arguments) {
			return arguments[parameter.Index()]
		}
		return t
	}
	for node := range ast.Preorder(body) {
		switch node := node.(type) {
		case *ast.CallExpr:
			if selector, ok := node.Fun.(*ast.SelectorExpr); ok {
				if callee, ok := info.Uses[selector.Sel].(*types.Func); ok && callee.FullName() == "(*encoding/json.Encoder).Encode" {
					p.documents = append(p.documents, actual(info.TypeOf(node.Args[0])))
				}
			}
		case *ast.Ident:
			if callee, ok := info.Uses[node].(*types.Func); ok {
				var passed []types.Type
				for argument := range info.Instances[node].TypeArgs.Types() {
					passed = append(passed, actual(argument))
				}
				p.follow(callee.Origin(), passed)
			}
		}
	}
}
