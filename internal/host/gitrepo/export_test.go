package gitrepo

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnExportKeepsToItsLimits(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	// The tree named vast lists a thousand million files, by naming the same few trees again and again.
	prepare := exec.Command("sh", "-ec", `
		git init -q .; mkdir -p a/b/c; printf 123 > a/b/c/d; printf 45 > e; git add .; git tag small $(git write-tree)
		blob=$(git rev-parse small:e); git tag sly $(printf '100644 blob %s\t.GIT\n' $blob | git mktree)
		tree=$(git rev-parse small:a/b/c)
		for _ in 1 2 3 4 5 6 7 8 9; do tree=$(printf "040000 tree $tree\t%s\n" 0 1 2 3 4 5 6 7 8 9 | git mktree); done
		git tag vast $tree`)
	prepare.Dir = dir
	if output, err := prepare.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	r := Repository{Dir: filepath.Join(dir, ".git")}
	for _, c := range []struct {
		tree   string
		limits Limits
		want   string
	}{
		{"small", Limits{3, 4}, "it may have 3 files"}, {"small", Limits{1, 5}, "it may have 1 files"}, {"small", Limits{2, 5}, "it may have 2 folders"},
		{"vast", Limits{1000, 1 << 20}, "it may have 1000 files"}, {"sly", Limits{3, 5}, `a file named ".GIT"`},
	} {
		if err := r.Export(t.Context(), c.tree, filepath.Join(dir, "out"), c.limits); !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if err := r.Export(t.Context(), "absent", filepath.Join(dir, "out"), Limits{3, 5}); err == nil || !strings.Contains(err.Error(), "git ls-tree") {
		t.Errorf("a tree that is not there: %v", err)
	}
	err := r.Export(t.Context(), "small", filepath.Join(dir, "out"), Limits{3, 5})
	if content, _ := os.ReadFile(filepath.Join(dir, "out/a/b/c/d")); err != nil || string(content) != "123" {
		t.Errorf("at the limits: %q, %v", content, err)
	}
}
