package lang

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/base/style"
)

// FuzzCompile takes any text through the parser, and on through a static evaluation.
func FuzzCompile(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.tend")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for program := range strings.SplitSeq(string(text), "#---") {
			f.Add("#" + program)
		}
	}
	runtime, path := New(testConfig(f)), filepath.Join(f.TempDir(), "main.tend")
	runtime.limits.Steps, runtime.limits.TotalSteps, runtime.limits.ValueSize = 10_000, 100_000, 1<<20
	f.Fuzz(func(t *testing.T, source string) {
		if strings.Contains(source, "import") {
			t.Skip("it could read any file")
		}
		program, errs := runtime.Compile(write(t, path, source))
		if program.Busy() {
			t.Skip("an empty file counts as being written, at first")
		}
		for _, change := range program.Evaluate(nil, nil).Step() {
			if hold := change.Statement.Hold; hold != nil {
				errs = append(errs, hold.Cause.Diagnostic)
			}
		}
		for _, d := range errs {
			if d.Span.IsZero() || d.Span.Start > d.Span.End {
				t.Errorf("no position:\n%s", errs.Render(style.Style{}))
			}
		}
	})
}
