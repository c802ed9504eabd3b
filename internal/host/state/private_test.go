package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOtherUsersAreKeptOutOfTheFolder(t *testing.T) {
	const stranger = 54321
	if os.Chown(t.TempDir(), stranger, stranger) != nil {
		t.Skip("needs root, to give folders away")
	}
	folder := func(name string, mode fs.FileMode, uid, gid int) error {
		return errors.Join(os.Mkdir(name, 0o700), os.Chown(name, uid, gid), os.Chmod(name, mode))
	}
	file := func(name string, mode fs.FileMode) error {
		return errors.Join(os.WriteFile(name, nil, 0o600), os.Chmod(name, mode))
	}
	const shared = fs.ModeSticky | 0o777
	for name, c := range map[string]struct {
		above   fs.FileMode
		prepare func() error
		refusal string
		mode    fs.FileMode
	}{
		"new, where anyone can make one": {above: shared, prepare: func() error { return nil }, mode: 0o700},
		"empty and open to all":          {prepare: func() error { return folder("up/state", 0o777, 0, 0) }, mode: 0o700},
		"opened since": {mode: 0o700, prepare: func() error {
			return errors.Join(folder("up/state", 0o755, 0, 0), file("up/state/identity.age", 0o600))
		}},
		"opened with all in it": {mode: 0o700, prepare: func() error {
			return errors.Join(folder("up/state", 0o755, 0, 0), file("up/state/"+databaseName, 0o644))
		}},
		"needed by others": {mode: 0o755, prepare: func() error {
			return errors.Join(folder("up/state", 0o755, 0, 0), file("up/state/theirs", 0o644))
		}},
		"written to by a group": {refusal: "group 54321 can change", prepare: func() error {
			return errors.Join(folder("up/state", 0o770, 0, stranger), file("up/state/planted", 0o600))
		}},
		"like /tmp itself":         {refusal: "anyone can write", prepare: func() error { return folder("up/state", shared, 0, 0) }},
		"taken first":              {above: shared, refusal: "another user", prepare: func() error { return folder("up/state", 0o700, stranger, 0) }},
		"in another's folder":      {refusal: "user 54321 can change", prepare: func() error { return os.Chown("up", stranger, 0) }},
		"in a folder that is open": {above: 0o777, refusal: "any user can change", prepare: func() error { return folder("up/state", 0o700, 0, 0) }},
		"a link to a folder of root's": {above: shared, refusal: "is not followed", prepare: func() error {
			return errors.Join(folder("other", 0o755, 0, 0), os.Symlink("../other", "up/state"), os.Lchown("up/state", stranger, 0))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			dir, err := filepath.Abs("up/state")
			if err := errors.Join(err, folder("up", max(c.above, 0o755), 0, 0), c.prepare()); err != nil {
				t.Fatal(err)
			}
			lock, err := lockFolder(dir)
			if c.refusal != "" {
				_, peekErr := Peek(dir)
				for _, err := range []error{err, peekErr} {
					if err == nil || !strings.Contains(err.Error(), c.refusal) {
						t.Errorf("got %v, want an error that says %q", err, c.refusal)
					}
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			defer lock.Close()
			if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != c.mode {
				t.Errorf("got %v, %v; want the mode %s", info.Mode(), err, c.mode)
			}
		})
	}
}
