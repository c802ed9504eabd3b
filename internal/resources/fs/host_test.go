package fs_test

import (
	"errors"
	"fmt"
	iofs "io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tend/internal/conformance"
	"tend/internal/resources/fs"
	"tend/resource"
)

type fields = conformance.Fields

// stranger is a user id that the tests give files to. It needs no account.
const stranger = 54321

// host is a temporary folder that a test prepares and observes. Its paths are relative.
type host struct {
	t    testing.TB
	root string
}

func newHost(t testing.TB) host { return host{t, t.TempDir()} }

func (h host) path(name string) string { return filepath.Join(h.root, name) }

func (h host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h host) declare(kind, name string, f fields) *conformance.Resource {
	h.t.Helper()
	return conformance.Declare(h.t, conformance.Find(h.t, fs.Kinds(), kind), h.path(name), f)
}

func (h host) mkdir(name string) {
	h.t.Helper()
	if _, err := os.Stat(h.path(name)); err != nil {
		h.mkdir(filepath.Dir(filepath.Clean(name)))
		h.must(os.Mkdir(h.path(name), 0o700))
		h.chmod(name, 0o755)
	}
}

func (h host) write(name, content string, mode uint32) {
	h.t.Helper()
	h.mkdir(filepath.Dir(name))
	h.must(os.WriteFile(h.path(name), []byte(content), 0o600))
	h.chmod(name, mode)
}

func (h host) link(name, target string) {
	h.t.Helper()
	h.remove(name)
	h.mkdir(filepath.Dir(name))
	h.must(os.Symlink(target, h.path(name)))
}

func (h host) chmod(name string, mode uint32) { h.must(syscall.Chmod(h.path(name), mode)) }
func (h host) giveAway(name string)           { h.must(os.Lchown(h.path(name), stranger, stranger)) }
func (h host) remove(name string)             { h.must(os.RemoveAll(h.path(name))) }

func (h host) stat(name string) (st syscall.Stat_t) {
	h.t.Helper()
	h.must(syscall.Lstat(h.path(name), &st))
	return st
}

// list describes all beneath a folder, as in `d/ 755, d/f 644 "text", d/l -> f`. Another's entries end in @uid:gid.
func (h host) list(folder string) string {
	h.t.Helper()
	var lines []string
	h.must(filepath.WalkDir(h.path(folder), func(path string, entry iofs.DirEntry, err error) error {
		if err != nil || path == h.path(folder) {
			return err
		}
		line, st := strings.TrimPrefix(path, h.path(folder)+"/"), h.stat(strings.TrimPrefix(path, h.root))
		switch mode := st.Mode & 0o7777; entry.Type() {
		case iofs.ModeDir:
			line += fmt.Sprintf("/ %o", mode)
		case iofs.ModeSymlink:
			var target string
			target, err = os.Readlink(path)
			line += " -> " + strings.TrimPrefix(target, h.root)
		case 0:
			var content []byte
			content, err = os.ReadFile(path)
			line += fmt.Sprintf(" %o %q", mode, content)
		default:
			line += " special"
		}
		if int(st.Uid) != os.Geteuid() || int(st.Gid) != os.Getegid() {
			line += fmt.Sprintf(" @%d:%d", st.Uid, st.Gid)
		}
		lines = append(lines, line)
		return err
	}))
	return strings.Join(lines, ", ")
}

func (h host) all() string { return h.list("") }

func (h host) expect(want string) {
	h.t.Helper()
	same(h.t, h.all(), want)
}

func same[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

// changes converges, and compares what that changed.
func changes(t testing.TB, r *conformance.Resource, want string) {
	t.Helper()
	same(t, conformance.Summary(r.MustConverge()), want)
}

// refused converges, and expects an error that says why not. It reports whether the host is said to be untouched.
func refused(t testing.TB, r *conformance.Resource, why string) (untouched bool) {
	t.Helper()
	_, err := r.Converge()
	if err == nil || !strings.Contains(err.Error(), why) {
		t.Fatalf("got the error %v, want one that says %q", err, why)
	}
	return errors.Is(err, resource.ErrUntouched)
}

func needRoot(t *testing.T) {
	t.Helper()
	if err := os.Chown(t.TempDir(), stranger, stranger); err != nil {
		t.Skip("needs root, to give files away")
	}
}
