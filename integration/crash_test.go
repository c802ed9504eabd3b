package integration

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fsnotify/fsnotify"
)

// crashSite is a folder whose files tend takes from one version to another, in each of its ways of writing.
type crashSite struct {
	*testing.T
	folder string
}

const crashFiles = 20

func (s crashSite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s crashSite) path(name string) string { return filepath.Join(s.folder, name) }

// filesOf gives what the files hold at a version, by their paths beneath the folder.
func filesOf(version int) map[string]string {
	files := map[string]string{"out/edited": fmt.Sprintf("v=%d\n", version)}
	content := strings.Repeat(fmt.Sprintf("version %d\n", version), 10_000)
	for i := range crashFiles {
		files[fmt.Sprintf("out/%d", i)], files[fmt.Sprintf("out/tree/%d", i)] = content, content
	}
	files["out/validated"] = content
	return files
}

// apply prepares a run. The validators run the given commands.
func (s crashSite) apply(version int, onFile, onEdit string) *exec.Cmd {
	s.must(os.MkdirAll(s.path("source"), 0o755))
	for i := range crashFiles {
		s.must(os.WriteFile(s.path(fmt.Sprintf("source/%d", i)), []byte(filesOf(version)["out/0"]), 0o644))
	}
	s.must(os.WriteFile(s.path("main.tend"), fmt.Appendf(nil, `
		let out = %q
		for i in range(%d) { file "${out}/${i}" { source = "source/${i}" } }
		dir "${out}/tree" { source = "source" }
		file "${out}/validated" { source = "source/0", validate = "test -s {} && %s" }
		line "v" { path = "${out}/edited", text = "v=%d", match = "^v=", create = true, validate = "test -s {} && %s" }
	`, s.path("out"), crashFiles, onFile, version, onEdit), 0o644))
	cmd := exec.CommandContext(s.Context(), binary, "apply", s.path("main.tend"))
	cmd.Env = environment(s.folder)
	return cmd
}

// killAfter kills a run once it has caused so many events among the files.
func (s crashSite) killAfter(cmd *exec.Cmd, events int) {
	watcher, err := fsnotify.NewWatcher()
	s.must(err)
	defer watcher.Close()
	s.must(watcher.Add(s.path("out")))
	s.must(watcher.Add(s.path("out/tree")))
	s.must(cmd.Start())
	go func() {
		for range watcher.Events {
			if events--; events == 0 {
				_ = cmd.Process.Kill() // It may have ended.
			}
		}
	}()
	_ = cmd.Wait() // Whichever way it ended, the files must be whole.
}

func (s crashSite) read() map[string]string {
	files := map[string]string{}
	s.must(fs.WalkDir(os.DirFS(s.folder), "out", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(s.path(name))
		files[name] = string(content)
		return err
	}))
	return files
}

// expectWhole gives the number of files that are none of the program's.
func (s crashSite) expectWhole(before, after int) (strays int) {
	s.Helper()
	found, next := s.read(), filesOf(after)
	for name, old := range filesOf(before) {
		if found[name] != old && found[name] != next[name] {
			s.Fatalf("%s is neither version %d nor %d, but %d bytes: %.40q", name, before, after, len(found[name]), found[name])
		}
	}
	return len(found) - len(next)
}

func (s crashSite) converge(version int) {
	s.Helper()
	if output, err := s.apply(version, "true", "true").CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
	if s.expectWhole(version, version) != 0 {
		s.Fatalf("a temporary file has survived an apply: %q", slices.Sorted(maps.Keys(s.read())))
	}
}

func TestAKillLeavesEveryFileWhole(t *testing.T) {
	t.Parallel()
	s := crashSite{t, t.TempDir()}
	version := 0
	s.converge(version)
	// A validator that kills tend is sure to leave a temporary file, which the old version has no reason to replace.
	const kill = "kill -9 $PPID"
	for _, validators := range [][2]string{{kill, "true"}, {"true", kill}} {
		if s.apply(version+1, validators[0], validators[1]).Run() == nil || s.expectWhole(version, version+1) == 0 {
			t.Fatal("the run should have died, and left a temporary file")
		}
		s.converge(version)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		s.killAfter(s.apply(version+1, "true", "true"), 1+random.IntN(8*crashFiles))
		s.expectWhole(version, version+1)
		version += random.IntN(2)
		s.converge(version)
	}
}
