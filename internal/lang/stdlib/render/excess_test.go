package render

import (
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		opening, closing string
		most             int
		refusal          string
	}{
		"blocks":             {"{{if 1}}", "{{end}}", maxDepth, "nested more than 2000"},
		"an end in a string": {`{{if "\"}}{{end"}}`, "{{end}}", maxDepth, "nested more than 2000"},
		"an end in a remark": {"{{- with `}}{{end`}}{{/* }}{{end}} */}}", "{{end}}", maxDepth, "nested more than 2000"},
		"an end in a name":   {"{{range 1}}{{end2}}{{endé}}", "{{end}}", maxDepth, "nested more than 2000"},
		"variables":          {`{{$a := "="}}`, "", maxVariables, "more than 1000 times"},
		"actions":            {`{{"` + strings.Repeat("a", 1018) + `"}}`, "", 4096, "4 MB"},
	} {
		if _, err := Parse("f", strings.Repeat(c.opening, c.most)+strings.Repeat(c.closing, c.most)); err != nil {
			t.Errorf("%s, at the limit: %v", name, err)
		}
		if _, err := Parse("f", strings.Repeat(c.opening, c.most+1)); err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s, past the limit: %v", name, err)
		}
	}
	if _, err := Parse("f", strings.Repeat(`{{"{{if"}}{{/* {{if */}}{{with $a := 1}}{{else}}{{end}}`, 2*maxDepth)); err != nil {
		t.Errorf("what only looks deep: %v", err)
	}
}
