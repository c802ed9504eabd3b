package lang

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tend/internal/base/style"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// TestLanguage runs testdata/*.tend beside a copy of testdata/files. In those:
//
//	#--- title         starts a program
//	#= declaration     is something that it declares; it must list them all, or none
//	## error: words    expects a fault with those words on this line; so do pending, absent and unavailable
//
// Any other fault, such as a failed assert, fails the test. Exec "done" has run, and "broken" has failed.
func TestLanguage(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.tend")
	if len(paths) == 0 {
		t.Fatal("no test programs")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/files")); err != nil {
		t.Fatal(err)
	}
	runtime := New(testConfig(t))
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, program := range strings.Split(string(text), "#--- ")[1:] {
			title, source, _ := strings.Cut(strings.ReplaceAll(program, "$DIR", dir), "\n")
			t.Run(filepath.Base(path)+"/"+title, func(t *testing.T) {
				runAnnotated(t, runtime, filepath.Join(dir, "main.tend"), source)
			})
		}
	}
}

func runAnnotated(t *testing.T, runtime *Runtime, path, source string) {
	program, errs := runtime.Compile(write(t, path, source))
	e := newEngine()
	e.outputs["done"] = ran("out", 0)
	e.outputs["broken"] = value.Unknownf(value.Unavailable, "it failed").Value()
	r := start(t, program, e, nil)
	faults := r.holds()
	for _, d := range errs {
		faults = append(faults, &value.Unknown{Reason: value.Invalid, Diagnostic: d})
	}
	checkFaults(t, path, source, faults)

	var want []string
	for line := range strings.Lines(source) {
		if declared, found := strings.CutPrefix(line, "#= "); found {
			want = append(want, strings.TrimSpace(declared))
		}
	}
	slices.Sort(want)
	if diff := cmp.Diff(want, r.lines()); want != nil && diff != "" {
		t.Errorf("declarations (-want +got):\n%s", diff)
	}
}

var annotation = regexp.MustCompile(`## (error|pending|absent|unavailable): (.*)`)

func checkFaults(t *testing.T, path, source string, faults []*value.Unknown) {
	lines := strings.Split(source, "\n")
	met := map[int]bool{}
	for _, fault := range faults {
		text, place := fault.String(), fault.Span
		for _, note := range fault.Notes {
			text += "; " + note.Message
			if place.Position().File != path {
				place = note.Span
			}
		}
		line := place.Position().Line
		var want []string
		if place.Position().File == path {
			want = annotation.FindStringSubmatch(lines[line-1])
		}
		if want == nil || want[1] != reasons[fault.Reason] || !strings.Contains(text, want[2]) {
			t.Errorf("unexpected %s: %s\n%s", reasons[fault.Reason], text, diag.List{fault.Diagnostic}.Render(style.Style{}))
		}
		met[line] = true
	}
	for i, line := range lines {
		if annotation.MatchString(line) && !met[i+1] {
			t.Errorf("no fault on line %d: %s", i+1, line)
		}
	}
}

// TestBuiltinExamples has the checker and the evaluator meet every built-in's signature.
func TestBuiltinExamples(t *testing.T) {
	config := testConfig(t)
	config.StateDir, config.ReadOnly = t.TempDir(), false
	runtime := New(config)
	for _, module := range runtime.builtins {
		for _, fn := range module.Funcs {
			t.Run(module.Name+"."+fn.Name, func(t *testing.T) {
				if fn.Gives == "" {
					compile(t, runtime, "let x = "+fn.Example)
					return
				}
				program := compile(t, runtime, fmt.Sprintf("assert (%s) == (%s)", fn.Example, fn.Gives))
				for _, cause := range start(t, program, newEngine(), nil).holds() {
					t.Errorf("%s: %v", fn.Example, cause)
				}
			})
		}
	}
}
