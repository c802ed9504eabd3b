package safepath

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const stranger = 54321

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// lay makes a tree that all users can reach, and goes there. Each line is a name, a mode or a target, an owner and a group.
func lay(t *testing.T, plan string) {
	root := t.TempDir()
	if os.Chown(t.TempDir(), stranger, stranger) != nil {
		t.Skip("needs root, to give files away")
	}
	must(t, os.Chmod(filepath.Dir(root), 0o755), os.Chmod(root, 0o755))
	t.Chdir(root)
	for line := range strings.Lines(strings.TrimSpace(plan)) {
		var name, what string
		var uid, gid int
		var mode uint32
		_, err := fmt.Sscan(line, &name, &what, &uid, &gid)
		must(t, err)
		if _, err := fmt.Sscanf(what, "%o", &mode); err != nil {
			must(t, os.Symlink(what, name), os.Lchown(name, uid, gid))
		} else if strings.HasSuffix(name, "/") {
			must(t, os.Mkdir(name, 0o700), os.Chown(name, uid, gid), unix.Chmod(name, mode))
		} else {
			must(t, os.WriteFile(name, nil, 0o600), os.Chown(name, uid, gid), unix.Chmod(name, mode))
		}
	}
}

func TestWhichLinksAreFollowed(t *testing.T) {
	lay(t, `
		etc/ 755 0 0
		etc/public 644 0 0
		etc/private 600 0 0
		etc/closed/ 700 0 0
		etc/closed/public 644 0 0
		etc/anywhere closed 0 0
		data/ 700 54321 54321
		data/own 600 54321 54321
		home/ 755 54321 54321
		home/release/ 755 0 0
		home/release/f 600 0 0
		home/release/out ../../etc 0 0
		home/current release 0 0
		home/roots ../data 0 0
		home/moved ../etc 0 0
		home/own ../data 54321 54321
		home/etc ../etc 54321 54321
		home/proc /proc/self/maps 54321 54321
		home/loop loop 54321 54321
		staff/ 775 0 54321
		staff/share/ 755 0 0
		staff/share/f 600 0 0
		staff/near share 0 0
		staff/far ../etc 0 0
		tmp/ 1777 0 0
		tmp/roots ../etc 0 0`)
	for path, want := range map[string]string{
		"etc/anywhere/public": "change read", "tmp/roots/private": "change read",
		"home/current/f": "change read", "home/roots/own": "change read", "home/own/own": "change read", "staff/near/f": "change read",
		"home/etc/public": "read", "home/moved/public": "read", "staff/far/public": "read",
		"home/etc/private": "", "home/moved/private": "", "staff/far/private": "", "home/release/out/private": "",
		"home/etc/closed/public": "", "home/etc/closed/missing": "", "home/proc": "",
		"/proc/self/cwd/etc/private": "change read",
	} {
		var got []string
		for _, way := range []string{"change", "read"} {
			fd, err := map[string]func(string) (int, error){"read": OpenRegular, "change": func(path string) (int, error) { return Resolve(path, 0) }}[way](path)
			if err == nil {
				got = append(got, way)
				release(fd)
			} else if !errors.Is(err, ErrNotFollowed) {
				t.Errorf("to %s %s: %v", way, path, err)
			}
		}
		if strings.Join(got, " ") != want && (isPublicHere(t) || want != "read") {
			t.Errorf("%s is followed to %q, want %q", path, got, want)
		}
	}
	if _, err := Stat("home/loop"); !errors.Is(err, unix.ELOOP) {
		t.Errorf("a loop gave %v", err)
	}
}

// isPublicHere is false where TMPDIR is private.
func isPublicHere(t *testing.T) bool {
	fd, err := Resolve(".", unix.O_DIRECTORY)
	must(t, err)
	defer release(fd)
	return isPublic(fd)
}

func TestAHardLinkThatIsTakenAwayAgainStillCounts(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("private", nil, 0o600), os.Link("private", "planted"))
	folder, folderErr := Resolve(".", unix.O_DIRECTORY)
	fd, err := Resolve("planted", 0)
	must(t, folderErr, err)
	defer release(folder)
	defer release(fd)
	if err := Sole(folder, "planted", fd); !errors.Is(err, ErrPlanted) {
		t.Errorf("while it is there: %v", err)
	}
	must(t, os.Remove("planted"))
	if err := Sole(folder, "planted", fd); !errors.Is(err, ErrMoved) {
		t.Errorf("once it has gone: %v", err)
	}
}
