package stdlib

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"tend/internal/model/value"
)

const templateData = `{"name": "web", "half": 0.5, "on": true, "none": null, "empty": [], "hosts": ["a", "b", "c"], "db": {"user": "app", "host": "h"}}`

func (b *bench) expectRendered(text, want string) {
	b.t.Helper()
	b.write("t.tmpl", text)
	if !strings.HasPrefix(want, "!") {
		want = strconv.Quote(want)
	}
	b.expect(`template "t.tmpl", `+templateData, want)
}

func TestTemplatesAgreeWithGo(t *testing.T) {
	b := newBench(t)
	var dot any
	if err := json.Unmarshal([]byte(templateData), &dot); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"", "{{/* c */}} a {{- .name -}} \r\n b\r\n", `{{ .db.user }} {{ (.db).host }} {{ $.half }} {{ .on }} {{ 0x1e }} {{ 1.5 }}`,
		`{{ if .none }}a{{ else if .empty }}b{{ else }}c{{ end }}`, `{{ with .db }}{{ .user }}{{ end }}{{ with .empty }}{{ else with $n := .name }}{{ $n }}{{ . }}{{ end }}`,
		`{{ range $i, $h := .hosts }}{{ if $i }},{{ end }}{{ $h }}{{ . }}{{ $.name }}{{ end }}`, `{{ range $k, $v := .db }}{{ $k }}={{ $v }} {{ end }}`,
		`{{ range .empty }}a{{ else }}b{{ end }}{{ range $n := 3 }}{{ $n }}{{ end }}{{ range .none }}x{{ end }}`,
		`{{ range .hosts }}{{ if eq . "a" }}{{ continue }}{{ end }}{{ . }}{{ break }}{{ end }}`,
		`{{ $x := 1 }}{{ range .hosts }}{{ $x = . }}{{ $x := 2 }}{{ end }}{{ $x }}`,
		`{{ define "u" }}{{ .user }}{{ $.host }}{{ end }}{{ template "u" .db }}{{ block "b" .name }}{{ . }}{{ end }}`,
		`{{ and .on .name }} {{ or .none "x" .missing }} {{ and 0 .missing }} {{ not .empty }} {{ .name | and 1 }}`,
		`{{ eq .name "a" "web" }} {{ ne 1 2 }} {{ lt .half 1.0 }} {{ ge "a" "b" }} {{ len .hosts }}`,
		`{{ index .hosts 1 }} {{ index . "db" "user" }} {{ slice .name 1 }} {{ range slice .hosts 1 2 }}{{ . }}{{ end }}`,
		`{{ .name | printf "%5s|%q" "x" }} {{ print 1 2 "a" 3 }} {{ println 1 "a" }} {{ html "<a>" }} {{ urlquery "a b&" }}`,
	} {
		var want strings.Builder
		if err := template.Must(template.New("").Parse(text)).Execute(&want, dot); err != nil {
			t.Fatal(err)
		}
		b.expectRendered(text, want.String())
	}
}

func TestTemplateFunctionsAndErrors(t *testing.T) {
	b := newBench(t)
	for text, want := range map[string]string{
		"\uFEFF" + `{{ .hosts | join ", " | upper | quote }}`:            `"A, B, C"`,
		`db:{{ .db | toYaml | nindent 2 }}`:                              "db:\n  host: h\n  user: app",
		`{{ get . "port" | default 80 | add 1 }} {{ hasKey .db "x" }}`:   "81 false",
		`{{ .name | replace "w" "W" }} {{ dict "a" (list 1) | toJson }}`: `Web {"a":[1]}`,
		"\n{{ .namee }}":                         `!t.tmpl:2:4: .namee: the data has no key "namee"; did you mean "name"?`,
		`{{ index .db "pass" }}`:                 `!no key "pass"`,
		`{{ range .hosts }}{{ .name }}{{ end }}`: "!write $.name",
		`{{ name }}`:                             "!as in .name",
		`{{ .none }}`:                            "!is null",
		`{{ .hosts }}`:                           "!use range, join",
		`{{ upper 1 }}`:                          "!must be str, not int",
		`{{ eq .name 1 }}`:                       "!cannot compare str with int",
		`{{ div 1 0 }}`:                          "!division by zero",
		"a\n{{ .name | }\n":                      "!t.tmpl:2:1",
		"{{ if .on }}\n":                         "!its {{ end }}",
		`{{ range 1000000000000 }}{{ end }}`:     "!over the limit",
		`{{ $s := "ab" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:       "!over the limit",
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:       "!more than 100 deep",
		strings.Repeat("{{ if 1 }}", 100_000):                                 "!nested more than",
		"{{ if 0 }}" + strings.Repeat("{{ else if 0 }}", 100_000) + "{{end}}": "!nested more than",
	} {
		b.expectRendered(text, want)
	}
	for name, f := range templateFuncs(b.modules) {
		if f == nil {
			t.Errorf("the template function %s names no built-in", name)
		}
	}
}

func TestTemplatesKeepSecrets(t *testing.T) {
	b := newBench(t)
	dot := value.Record(value.Field("pw", value.Str("hunter2").Conceal()))
	b.write("t.tmpl", "{{ .pw | upper }}")
	if got, err := b.call("template", value.Str("t.tmpl"), dot); err != nil || !got.IsSecret() || got.Str() != "HUNTER2" {
		t.Errorf("got %s, %v", got, err)
	}
	for _, action := range []string{`.pw.x`, `atoi .pw`, `index . (.pw | lower)`, `regexMatch (print .pw "(") "a"`, `range .pw }}{{ end`, `toJson (dict .pw 1) | atoi`} {
		b.write("t.tmpl", "\n{{ "+action+" }}")
		_, err := b.call("template", value.Str("t.tmpl"), dot)
		var unknown *value.Unknown
		if !errors.As(err, &unknown) || strings.Contains(err.Error(), "hunter2") || unknown.Notes[0].Span.Position().Line != 2 {
			t.Errorf("%s: %v", action, err)
		}
	}
}

func TestASyntaxErrorShowsWhileTheDataIsPending(t *testing.T) {
	b := newBench(t)
	pending := value.Unknownf(value.Pending, "not yet").Value()
	for text, want := range map[string]value.Reason{"{{ .a }}": value.Pending, "{{ .a }": value.Invalid} {
		b.write("t.tmpl", text)
		b.expectReason(want, "template", value.Str("t.tmpl"), pending)
	}
}
