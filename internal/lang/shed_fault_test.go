package lang

import (
	"strings"
	"testing"

	"tend/internal/model/diag"
)

func TestAProgramThatCannotBeCompiledAgainIsAFaultAndNotAPartOfItself(t *testing.T) {
	program := compile(t, New(testConfig(t)), `file "/constant" {}`)
	start(t, program, newEngine(), nil).Shed()
	program.transcript.modules[program.transcript.entry] = transcribed{source: &diag.File{Name: "main.tend", Text: "file {"}}
	for _, p := range []*Program{program, program.Confined(Readings{})} {
		evaluation := p.Evaluate(nil, func() {})
		if faults := evaluation.Faults(); len(evaluation.Step()) > 0 || !strings.Contains(faults.Error(), "internal error") {
			t.Errorf("got %v", faults)
		}
		evaluation.Close()
	}
	if program.Vet(t.Context()) == nil {
		t.Error("it was vetted")
	}
}
