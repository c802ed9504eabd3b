// Package render runs Go templates over values.
//
// The standard library parses them, but does not execute them here: its
// executor cannot be bounded, prints "<no value>" for null, and quotes data,
// secret or not, in its errors.
package render

import (
	"fmt"
	"strconv"
	"strings"
	"text/template/parse"

	"tend/internal/model/data"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

const (
	// maxCalls is how deeply {{template}} may nest, and maxDepth how deeply anything may.
	maxCalls = 100
	maxDepth = 2000
	// mainName cannot clash with a {{define}}, and starts the parser's errors.
	mainName = "\x00"
)

// Template is a parsed template. It is a value.Function, so that a source can
// parse it once for all the calls that use it.
type Template struct {
	file  *diag.File
	trees map[string]*parse.Tree
	// funcs holds the first use of each function.
	funcs []*parse.IdentifierNode
}

// Func is a function that templates can call.
type Func func(args []value.Value) (value.Value, error)

// Env is what a template may use while it runs.
type Env interface {
	// Func finds a function by name, or gives nil.
	Func(name string) Func
	// FuncNames lists the functions, for suggestions.
	FuncNames() []string
	Spend(steps int64) error
	Reserve(size int64) error
}

// Parse reads a template. A fault in it is a *data.Error.
func Parse(name, text string) (*Template, error) {
	t := &Template{file: &diag.File{Name: name, Text: strings.TrimPrefix(text, "\uFEFF")}, trees: map[string]*parse.Tree{}}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, t.errorAt(0, "the template is in UTF-16; save it as UTF-8")
	}
	if at, excess := firstExcess(t.file.Text); excess != "" {
		return nil, t.errorAt(at, excess)
	}
	tree := parse.New(mainName)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(t.file.Text, "", "", t.trees); err != nil {
		return nil, t.syntaxError(err)
	}
	return t, t.resolveNames()
}

// syntaxError recovers the line from the parser's "template: NAME:LINE: message".
func (t *Template) syntaxError(err error) error {
	lineText, message, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "+mainName+":"), ": ")
	line, convErr := strconv.Atoi(lineText)
	if convErr != nil {
		return t.errorAt(0, err.Error())
	}
	offset := 0
	for text := range strings.Lines(strings.TrimSuffix(t.file.Text, "\n")) {
		if line--; line <= 0 || !strings.HasSuffix(text, "\n") {
			break
		}
		offset += len(text)
	}
	if message == "unexpected EOF" {
		message = "the template ends before every block has its {{ end }}"
	}
	return t.errorAt(offset, strings.ReplaceAll(message, mainName+":", "line "))
}

func (t *Template) errorAt(offset int, message string) *data.Error {
	return &data.Error{Span: diag.Span{File: t.file, Start: int32(offset), End: int32(offset)}, Message: message}
}

// Same reports whether other is a template of the same name and text.
func (t *Template) Same(other value.Function) bool {
	o, ok := other.(*Template)
	return ok && o.file.Name == t.file.Name && o.file.Text == t.file.Text
}

// Render runs the template. The result is secret if dot holds a secret; a
// fault is a *data.Error, which shows none. An unknown dot is itself the error,
// unless the template has a fault that needs no data.
func (t *Template) Render(env Env, dot value.Value) (value.Value, error) {
	if err := t.checkNames(env, dot); err != nil {
		return value.Value{}, err
	}
	if unknown := dot.Unknown(); unknown != nil {
		return value.Value{}, unknown
	}
	r := &run{Template: t, env: env, scope: []variable{{"$", dot}}}
	if err := r.walk(dot, t.trees[mainName].Root); err != nil {
		return value.Value{}, err
	}
	if dot.IsSecret() {
		return value.Str(r.out.String()).Conceal(), nil
	}
	return value.Str(r.out.String()), nil
}

func (t *Template) errorf(node parse.Node, format string, args ...any) error {
	return t.errorAt(int(node.Position()), fmt.Sprintf(format, args...))
}

// suggest gives the end of a message about a name that is not among candidates.
func suggest(name string, candidates []string) string {
	if hint := diag.DidYouMean(name, candidates); hint != "" {
		return "; " + hint
	}
	return ""
}
