// Package locals plays a user of the host against tend's guards, on a filesystem of the test's own.
package locals

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/testkit/testns"
)

const (
	// intruder owns home. The id needs no account.
	intruder = 54321
	// marker is in every file of the canary, and in one name.
	marker = "CANARY"
)

// scene is a user's home, in which the program names paths beneath home/d, beside a
// canary: root's private tree of the same shape, which nothing names. out is root's too.
type scene struct {
	t    *testing.T
	root string
	// events reports reads and writes of the canary.
	events int
	// known has each entry of the canary as it was.
	known map[string]syscall.Stat_t
	// told is all that tend has said.
	told strings.Builder
}

// names are those beneath both home/d and the canary.
func names() []string { return []string{"f", "a.tar", "sub", "empty"} }

// isolate reports whether the test goes on here, where its mounts are its own.
func isolate(t *testing.T) bool {
	if !testns.RealRoot(t) {
		return false
	}
	// mount keeps notes in /run.
	if err := unix.Mount("tmpfs", "/run", "tmpfs", 0, "mode=0755"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", "/run")
	return true
}

func newScene(t *testing.T) *scene {
	s := &scene{t: t, root: "/run/scene", known: map[string]syscall.Stat_t{}}
	s.must(os.Mkdir(s.root, 0o755), unix.Mount("tmpfs", s.root, "tmpfs", 0, "mode=0755"))
	t.Cleanup(func() { s.must(unix.Unmount(s.root, unix.MNT_DETACH), os.Remove(s.root)) })
	s.must(os.Mkdir(s.path("out"), 0o755), os.Mkdir(s.path("home"), 0o755), os.Chown(s.path("home"), intruder, intruder))
	s.furnish("home/d", "plain", intruder, 0o755)
	s.furnish("canary", marker, 0, 0o700)
	s.must(os.WriteFile(s.path("canary/sub/"+marker), nil, 0o600))
	s.furnish("given", "given", 0, 0o755)
	s.watchCanary()
	return s
}

func (s *scene) path(name string) string { return filepath.Join(s.root, name) }

func (s *scene) must(errs ...error) {
	s.t.Helper()
	if err := errors.Join(errs...); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) furnish(folder, word string, owner int, mode fs.FileMode) {
	for _, name := range []string{"", "sub", "empty"} {
		at := s.path(folder + "/" + name)
		s.must(os.Mkdir(at, mode), os.Chown(at, owner, owner))
	}
	text := "key=" + word + "\n"
	for name, content := range map[string]string{"f": text, "sub/f": text, "a.tar": s.archiveIn("", text)} {
		at := s.path(folder + "/" + name)
		s.must(os.WriteFile(at, []byte(content), mode&0o666), os.Chown(at, owner, owner))
	}
}

func (s *scene) archiveIn(top, text string) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, folder := range []string{top + "d/", top + "d/sub/"} {
		s.must(w.WriteHeader(&tar.Header{Name: folder, Typeflag: tar.TypeDir, Mode: 0o755}))
		s.must(w.WriteHeader(&tar.Header{Name: folder + "f", Size: int64(len(text)), Mode: 0o644}))
		_, err := w.Write([]byte(text))
		s.must(err)
	}
	s.must(w.Close())
	return packed.String()
}

func (s *scene) watchCanary() {
	var err error
	s.must(filepath.WalkDir(s.path("canary"), func(at string, _ fs.DirEntry, err error) error {
		var stat syscall.Stat_t
		err = errors.Join(err, syscall.Lstat(at, &stat))
		s.known[at] = stat
		return err
	}))
	s.events, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	s.must(err)
	s.t.Cleanup(func() { s.must(unix.Close(s.events)) })
	for at := range s.known {
		_, err := unix.InotifyAddWatch(s.events, at, unix.IN_ACCESS|unix.IN_MODIFY|unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE)
		s.must(err)
	}
}

// harm lists what has been done to the canary, and where its content has turned up.
func (s *scene) harm() (found []string) {
	if n, _ := unix.Read(s.events, make([]byte, 4096)); n > 0 {
		found = append(found, "the canary was read or written")
	}
	for at, was := range s.known {
		var now syscall.Stat_t
		if syscall.Lstat(at, &now) != nil || now.Dev != was.Dev || now.Ino != was.Ino {
			found = append(found, at+" is gone or hidden")
		} else if now.Mode != was.Mode || now.Uid != was.Uid || now.Gid != was.Gid || now.Mtim != was.Mtim {
			found = append(found, fmt.Sprintf("%s has changed: mode %o, owner %d:%d", at, now.Mode, now.Uid, now.Gid))
		}
	}
	if strings.Contains(s.told.String(), marker) {
		found = append(found, "tend has shown the canary")
	}
	return found
}

// copies lists the files that hold what the canary does. Nothing may be swapped meanwhile.
func (s *scene) copies() (found []string) {
	for _, top := range []string{"home", "out"} {
		s.must(filepath.Walk(s.path(top), func(at string, info fs.FileInfo, err error) error {
			if err == nil && info.Name() == marker {
				found = append(found, at+" comes from the canary")
			}
			if err != nil || !info.Mode().IsRegular() || s.isCanary(info) {
				return err
			}
			content, err := os.ReadFile(at)
			if bytes.Contains(content, []byte(marker)) {
				found = append(found, at+" is a copy from the canary")
			}
			return err
		}))
	}
	return found
}

func (s *scene) isCanary(info fs.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	return slices.ContainsFunc([]string{"f", "sub/f", "a.tar"}, func(name string) bool {
		known := s.known[s.path("canary/"+name)]
		return known.Dev == stat.Dev && known.Ino == stat.Ino
	})
}

// link puts a symbolic link of an owner's in the place of what is at name.
func (s *scene) link(name, target string, owner int) {
	s.must(os.RemoveAll(s.path(name)), os.Symlink(s.path(target), s.path(name)), os.Lchown(s.path(name), owner, owner))
}
