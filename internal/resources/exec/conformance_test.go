package exec

import (
	"os"
	"testing"

	"tend/internal/conformance"
)

// copying is a case whose command copies the file "in" to "out", in a folder of its own.
func copying(name string, fields func(in, out string) conformance.Fields, drifts func(t *testing.T, in, out string) []conformance.Drift) conformance.Case {
	return conformance.Case{Name: name, Setup: func(t *testing.T) conformance.Subject {
		dir := t.TempDir()
		in, out := dir+"/in", dir+"/out"
		write(t, in, "first")
		subject := conformance.Subject{Name: name, Fields: fields(in, out), Want: "first", Observe: func() string {
			content, _ := os.ReadFile(out)
			return string(content)
		}}
		subject.Fields["run"], subject.Fields["cwd"] = []string{"cp", "in", "out"}, dir
		if drifts != nil {
			subject.Drifts = drifts(t, in, out)
		}
		return subject
	}}
}

func write(t *testing.T, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	conformance.Run(t, Kinds()[0],
		copying("creates",
			func(_, out string) conformance.Fields { return conformance.Fields{"creates": out} },
			func(_ *testing.T, _, out string) []conformance.Drift {
				return []conformance.Drift{{Name: "deleted", Do: func() { _ = os.Remove(out) }}}
			}),
		copying("watch",
			func(in, _ string) conformance.Fields { return conformance.Fields{"watch": in} },
			func(t *testing.T, in, _ string) []conformance.Drift {
				return []conformance.Drift{{Name: "edited", Do: func() { write(t, in, "second") }, Want: "second"}}
			}),
		copying("unless", func(_, _ string) conformance.Fields {
			return conformance.Fields{"unless": "test -e out", "returns": 0, "env": conformance.Fields{"TOKEN": conformance.Secret("hunter2")}}
		}, nil),
		copying("always", func(_, _ string) conformance.Fields { return conformance.Fields{"always": true} }, nil),
	)
}
