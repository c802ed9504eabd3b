package safefile

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tend/internal/model/core/inner"
	"tend/resource"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) *dir {
	d, err := openDir(t.TempDir())
	must(t, err)
	t.Cleanup(d.close)
	return d
}

func expectNames(t *testing.T, d *dir, want ...string) {
	t.Helper()
	got, err := d.names()
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("the directory holds %q (%v), want %q", got, err, want)
	}
}

func converge(t *testing.T, plan resource.Plan, err error) {
	t.Helper()
	must(t, err)
	if len(plan.Changes) > 0 {
		must(t, Alone(plan).Apply(t.Context()))
	}
}

func TestACrashLeavesNothingPastTheNextRun(t *testing.T) {
	for _, content := range []string{"right", "wrong"} {
		d := tempDir(t)
		must(t, os.WriteFile(d.join("f"), []byte(content), 0o600))
		crashed, err := d.newNamedCandidate("f")
		must(t, err)
		release(crashed.fd) // all that the death of its process does
		expectNames(t, d, tempName("f"), "f")

		entry := Entry{Path: d.join("f"), Type: File, Content: Text("right")}
		plan, err := entry.Plan(t.Context(), &resource.Env{First: true})
		expectNames(t, d, tempName("f"), "f")
		converge(t, plan, err)
		expectNames(t, d, "f")
	}
}

func TestAnotherWritersCandidateIsSpared(t *testing.T) {
	d := tempDir(t)
	other, err := d.newNamedCandidate("f")
	must(t, err)
	defer other.close()
	must(t, writeAt(other.fd, []byte("theirs"), 0))
	env := &resource.Env{First: true, Internal: inner.Env{MayPurge: true}}

	tree := Tree{Entry: Entry{Path: d.path, Type: Folder}, Purge: true}
	plan, err := tree.Plan(t.Context(), env)
	converge(t, plan, err)
	entry := Entry{Path: d.join("f"), Type: File, Content: Text("ours")}
	plan, err = entry.Plan(t.Context(), env)
	converge(t, plan, err)

	must(t, other.install(false))
	expectNames(t, d, "f")
	if got, _ := os.ReadFile(filepath.Join(d.path, "f")); string(got) != "theirs" {
		t.Errorf("the other writer installed %q", got)
	}
}

func TestAPurgeSweepsAbandonedCandidates(t *testing.T) {
	d := tempDir(t)
	must(t, os.WriteFile(d.join(tempName("gone")), nil, 0o600))
	tree := Tree{Entry: Entry{Path: d.path, Type: Folder}, Purge: true}
	plan, err := tree.Plan(t.Context(), &resource.Env{Internal: inner.Env{MayPurge: true}})
	converge(t, plan, err)
	expectNames(t, d)
}
