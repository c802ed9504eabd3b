package safefile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/safepath"
)

// Stage is a directory in a Root that only we can enter, where entries are made before they are put in place.
type Stage struct {
	*os.Root
	held *dir
	in   *Root
	name string
}

// NewStage makes a Stage directly in r, in the place of one that a crash has left.
func (r *Root) NewStage(name string) (*Stage, error) {
	s := &Stage{in: r, name: name}
	if err := errors.Join(s.remove(), r.Mkdir(name)); err != nil {
		return nil, err
	}
	made, err := r.top.stat(name)
	// Whoever can write to the root may have put a directory of their own in its place.
	if err == nil && (made.typ != Folder || !safepath.Trusted(made.uid) && !r.top.disowns()) {
		err = r.top.failed("create", name, errMoved)
	}
	if err == nil {
		s.held, err = r.top.enter(name, made)
	}
	if err == nil {
		s.Root, err = s.held.asRoot()
	}
	if err != nil {
		s.held.close()
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

// Publish renames an entry of the stage to a name in its Root.
func (s *Stage) Publish(staged, name string) error {
	return s.in.change("replace", name, func(parent *dir, name string) error {
		return unix.Renameat(s.held.fd, staged, parent.fd, name)
	})
}

// Discard removes the stage, with all that is left in it.
func (s *Stage) Discard() {
	_ = s.Close()
	s.held.close()
	_ = s.remove() // The next stage of its name tries again.
}

func (s *Stage) remove() error {
	top, err := s.in.top.asRoot()
	if err != nil {
		return err
	}
	defer top.Close()
	if err := top.RemoveAll(s.name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d *dir) asRoot() (*os.Root, error) {
	if procMounted() {
		return os.OpenRoot(syscalls.ProcPath(d.fd))
	}
	return os.OpenRoot(d.path)
}

// disowns reports whether what we make in d comes to be another user's, as on NFS with root squashed, or on FAT.
func (d *dir) disowns() bool {
	trial, err := d.newCandidate("")
	if err != nil {
		return false
	}
	defer trial.close()
	made, err := statAt(trial.fd, "")
	return err == nil && !safepath.Trusted(made.uid)
}
