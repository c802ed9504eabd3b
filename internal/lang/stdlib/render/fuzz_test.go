package render

import (
	"errors"
	"strings"
	"testing"
	"text/template"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

// budget is an Env with no functions.
type budget struct{ steps int64 }

func (*budget) Func(string) Func    { return nil }
func (*budget) FuncNames() []string { return nil }

func (*budget) Reserve(int64) error { return nil }

func (b *budget) Spend(steps int64) error {
	if b.steps += steps; b.steps > 10_000 {
		return errors.New("over the limit of steps")
	}
	return nil
}

// What both render, they render alike.
func FuzzTemplatesAgreeWithGo(f *testing.F) {
	f.Add(`{{define "t"}}<{{.}}>{{end}}{{range $i, $x := .list}}{{if $i}}, {{else if and $x 0}}{{break}}{{end}}{{template "t" $x}}{{else}}none{{end}}`)
	f.Add("{{- /* }} */ -}} {{with $m := .map}}{{.k}}{{$m = 'a'}}{{$m}}{{end}}{{range 3}}{{(or 0 . `}}`)}}{{continue}}{{end}}{{$.n}}")
	dot := value.Map(value.Field("n", value.Int(7)), value.Field("list", value.Strs([]string{"a", ""})), value.Field("map", value.StrMap(map[string]string{"k": "v"})))
	goDot := map[string]any{"n": 7, "list": []string{"a", ""}, "map": map[string]string{"k": "v"}}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Parse("f", text)
		if fault, ok := errors.AsType[*data.Error](err); ok && fault.Span.Position().Line > 0 {
			return
		} else if err != nil {
			t.Fatalf("the error has no place: %v", err)
		}
		got, err := parsed.Render(&budget{}, dot)
		if err != nil {
			return
		}
		var want strings.Builder
		reference, err := template.New(mainName).Parse(strings.TrimPrefix(text, "\uFEFF"))
		if err != nil || reference.Execute(&want, goDot) != nil {
			return
		}
		// Go writes some floats with an exponent.
		if got.Str() != want.String() && !strings.Contains(want.String(), "e+") && !strings.Contains(want.String(), "e-") {
			t.Fatalf("got %q, and Go gives %q", got.Str(), want.String())
		}
	})
}
