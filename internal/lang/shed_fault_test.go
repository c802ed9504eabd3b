package lang

import (
	"path/filepath"
	"strings"
	"testing"

	"tend/internal/model/diag"
)

func TestAProgramThatCannotBeCompiledAgainIsAFaultAndNotAPartOfItself(t *testing.T) {
	for name, source := range map[string]*diag.File{"an error": {Name: "main.tend", Text: "file {"}, "a panic": nil} {
		program := compile(t, New(testConfig(t)), `file "/constant" {}`)
		start(t, program, newEngine(), nil).Shed()
		program.transcript.modules[program.transcript.entry] = transcribed{source: source}
		for _, p := range []*Program{program, program.Confined(Readings{})} {
			evaluation := p.Evaluate(nil, func() {})
			if faults := evaluation.Faults(); len(evaluation.Step()) > 0 || !strings.Contains(faults.Error(), "internal error") {
				t.Errorf("after %s: %v", name, faults)
			}
			evaluation.Close()
		}
		if program.Vet(t.Context()) == nil {
			t.Errorf("it was vetted after %s", name)
		}
	}
}

func TestAPanicInTheCompilerRejectsTheText(t *testing.T) {
	// The checker cannot do without kinds.
	program, faults := New(Config{}).Compile(write(t, filepath.Join(t.TempDir(), "main.tend"), `file "/a" {}`))
	if !strings.Contains(faults.Error(), "internal error in the compiler") || len(program.Files()) == 0 {
		t.Errorf("got %v, with the files %q to watch", faults, program.Files())
	}
}
