package testrun

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tend/internal/base/style"
	"tend/internal/host/sourcefiles"
	"tend/internal/model/fleet"
	"tend/internal/model/schema"
	"tend/internal/resources/exchange"
	"tend/internal/resources/exec"
	"tend/internal/resources/fs"
)

func run(t *testing.T, dir string) Report {
	t.Helper()
	kinds, err := schema.NewSet(slices.Concat(fs.Kinds(), exec.Kinds(), exchange.Kinds(&fleet.Link{}))...)
	if err != nil {
		t.Fatal(err)
	}
	files, err := sourcefiles.Find(dir, sourcefiles.TestSuffix)
	if err != nil {
		t.Fatal(err)
	}
	r, err := Run(t.Context(), kinds, files, regexp.MustCompile(""))
	if err != nil || len(r.Tests) == 0 {
		t.Fatalf("ran %d tests: %v", len(r.Tests), err)
	}
	return r
}

// snippets gives a folder with the files of a page of the manual.
func snippets(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, fence := range regexp.MustCompile("(?ms)^```tend file=(\\S+)\n(.*?)^```$").FindAllSubmatch(page, -1) {
		if err := os.WriteFile(filepath.Join(dir, string(fence[1])), fence[2], 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestPassing(t *testing.T) {
	for _, dir := range []string{"testdata/passing", "../../../examples/fleet", snippets(t, "testing.md"), snippets(t, "policy.md")} {
		if r := run(t, dir); r.Summary.Failed > 0 {
			t.Error(r.Text(style.Style{}))
		}
	}
}

// Each `## text` in a test, or in a file whose tests cannot be listed, must be in the reasons for its failure.
func TestFailing(t *testing.T) {
	annotation := regexp.MustCompile(`## (.*)`)
	for _, test := range run(t, "testdata/failing").Tests {
		data, err := os.ReadFile(test.Source.File)
		if err != nil {
			t.Fatal(err)
		}
		source := string(data)
		if test.Name != "" {
			source, _, _ = strings.Cut(strings.Join(strings.Split(source, "\n")[test.Source.Line-1:], "\n"), "\n}")
		}
		var reasons strings.Builder
		for _, d := range test.Diagnostics {
			reasons.WriteString(d.String())
			for _, note := range d.Notes {
				reasons.WriteString("\n" + note.Message)
			}
		}
		wanted := annotation.FindAllStringSubmatch(source, -1)
		if len(wanted) == 0 {
			t.Errorf("%s says nothing of how it fails: %s", test.Source, &reasons)
		}
		for _, want := range wanted {
			if test.Outcome != "failed" || !strings.Contains(reasons.String(), want[1]) {
				t.Errorf("%s %s, want %q in:\n%s", test.Source, test.Outcome, want[1], &reasons)
			}
		}
	}
}
