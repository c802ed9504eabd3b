package lang

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAProgramThatHasShedIsWholeForTheNextEvaluation(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "part.tend"), "let text = \"imported\"\nfile \"/part\" {}\n")
	program, errs := New(testConfig(t)).Compile(write(t, filepath.Join(dir, "main.tend"), `
		import "./part.tend"
		file "/constant" { content = "a" }
		@file["/constant"] -> @file["/part"]
		file "/live" { content = part.text + @exec["in"].stdout }`))
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	first := start(t, program, newEngine(), nil)
	if first.Shed(); !program.code.Partial {
		t.Fatal("nothing was shed")
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	second := start(t, program, newEngine(), nil)
	for _, r := range []*running{first, second} {
		r.setOutputs("in", ran("!", 0))
		r.settle()
		r.expect(`exec["in"] -> file["/live"]`, `file["/constant"] -> file["/part"]`, `file["/constant"] content="a"`, `file["/live"] content="imported!" live`, `file["/part"]`)
	}
}

func TestDependenciesAreKnownOfStatementsThatWillNeverRunAgain(t *testing.T) {
	r := start(t, compile(t, New(testConfig(t)), `
		component site(text: str) {
			for n in [vars["env"]] {
				if host.name == "other" {} else { file "/${name}" { content = text, owner = n } }
			}
			file "/${name}-live" { content = @exec["in"].stdout + text }
		}
		site "fixed" { text = host.labels["role"] ?? "none" }
		file "/top" { content = vars["env"] }
		file "/constant" { content = "a" }`), newEngine(), nil)
	r.Shed()
	got := map[string][]string{}
	for site, statement := range r.declared {
		for _, dependency := range r.Dependencies(site) {
			name := statement.Resource.ID.Name
			got[name] = slices.Compact(append(got[name], fmt.Sprint(dependency.Field, "<", dependency.Input)))
		}
	}
	want := map[string][]string{
		"/fixed":      {`<vars["env"]`, "<host.name", `content<host.labels["role"]`, `owner<vars["env"]`},
		"/fixed-live": {`content<@exec["in"]`, `content<host.labels["role"]`},
		"/top":        {`content<vars["env"]`},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
