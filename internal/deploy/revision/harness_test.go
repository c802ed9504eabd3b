package revision

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// files has the content of each path. One that starts with "-> " is a link, and one that starts with "#!" is executable.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		path, mode := filepath.Join(dir, name), os.FileMode(0o644)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, path))
		} else {
			must(t, errors.Join(os.WriteFile(path, []byte(content), mode), os.Chmod(path, mode)))
		}
	}
	return dir
}

func (f files) pack(t testing.TB) *Revision { return pack(t, f.write(t)) }

func pack(t testing.TB, path string) *Revision {
	t.Helper()
	r, err := Pack(path)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func paths(r *Revision) string {
	var all []string
	for _, e := range r.entries {
		all = append(all, e.path)
	}
	return strings.Join(all, " ")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

// noise does not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It cannot fail.
	return string(data)
}

// shell runs a script in a folder, and skips the test if a program that it needs is missing.
func shell(t *testing.T, dir, script string, needs ...string) []byte {
	t.Helper()
	for _, program := range needs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program, "is not installed")
		}
	}
	var stderr strings.Builder
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Stderr = dir, &stderr
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "SSH_AUTH_SOCK=")
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, &stderr)
	}
	return output
}
