package safefile

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"tend/internal/host/litter"
	"tend/resource"
)

// step brings one entry about in two parts: stage does all that nobody can
// see yet, and publish makes it visible. A commit syncs between and after them.
type step struct {
	*Entry
	env   *resource.Env
	name  string
	found info
	// replace is set when a new inode is needed; otherwise only metadata changes.
	replace bool
	// sweep is set when a crash has left a temporary file.
	sweep bool

	parent    *dir
	candidate *candidate
	// touched is set once the host may have changed.
	touched bool
	err     error
}

// ApplyAll commits the steps together.
func (*step) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	own := make([]*step, len(steps))
	for i, s := range steps {
		own[i] = s.(*step)
	}
	commit(ctx, own, false)
	errs := make([]error, len(own))
	for i, s := range own {
		if errs[i] = s.err; s.err != nil && !s.touched {
			errs[i] = resource.Untouched(s.err)
		}
	}
	return errs
}

// review looks again, since the check may be a while ago, and notes the folder of an entry that is to be replaced.
func (s *step) review(ctx context.Context) (err error) {
	if s.sweep {
		s.parent.abandoned(tempName(s.name), true)
	}
	if s.found, err = s.parent.stat(s.name); err != nil {
		return err
	}
	if err := s.obstacle(s.parent); err != nil {
		return err
	}
	if s.found.typ != s.Type || s.needsNewInode(s.wanted()) {
		s.replace = true
	} else if s.Type == Absent || s.Type == Folder || s.Type == File && !s.Content.set {
		s.replace = false
	}
	if s.replace {
		litter.Note(ctx, s.parent.path)
	}
	return nil
}

func (s *step) makesTemp() bool { return s.replace && (s.Type == File || s.Type == Link) }

func (s *step) stage(ctx context.Context) error {
	if !s.replace {
		return nil
	}
	if s.found.typ == File && (s.Type == File || s.Backup) {
		if err := s.parent.unlock(s.name, s.found, 0o400); err != nil {
			return err
		}
	}
	if s.Type == File {
		if err := s.stageFile(ctx); err != nil {
			return err
		}
	}
	if s.Backup && s.found.typ == File {
		return s.backUp(ctx)
	}
	return nil
}

func (s *step) publish(ctx context.Context) error {
	if !s.replace {
		if s.Type == Absent {
			return nil
		}
		s.touched = true
		return s.parent.setMetadata(s.name, s.found, s.wanted())
	}
	if err := s.confirmOriginal(ctx); err != nil {
		return err
	}
	// A rename takes the place of anything but a directory, and mkdir of nothing.
	if s.found.typ != Absent && (s.found.typ == Folder || s.Type == Folder || s.Type == Absent) {
		if err := s.parent.remove(s.name, s.found.typ); err != nil {
			return err
		}
		s.touched = true
	}
	var err error
	switch s.Type {
	case File:
		err = s.publishFile(ctx)
	case Link:
		err = s.publishLink()
	case Folder:
		s.touched = true
		err = s.publishFolder()
	}
	s.touched = s.touched || err == nil
	return err
}

func (s *step) publishFolder() error {
	err := s.parent.makeFolder(s.name, s.Attrs)
	if err != nil && !is(err, unix.EEXIST) {
		return err
	}
	if err == nil && (s.earlier == nil || len(s.earlier.Xattrs) == 0) {
		return nil
	}
	// Another run may just have made it, as the parent of something else.
	if s.found, err = s.parent.stat(s.name); err != nil {
		return err
	}
	if s.found.typ != Folder {
		return failed("create", s.Path, errMoved)
	}
	if s.earlier != nil {
		fd, err := s.parent.open(s.name, s.found, unix.O_RDONLY)
		if err != nil {
			return err
		}
		defer release(fd)
		if err := s.earlier.Xattrs.impose(fd); err != nil {
			return failed("restore", s.Path, err)
		}
	}
	return s.parent.setMetadata(s.name, s.found, s.wanted())
}

func (s *step) publishLink() error {
	d := s.parent
	temp, err := d.claimTemp(s.name, func(temp string) error { return unix.Symlinkat(s.Target, d.fd, temp) })
	if err != nil {
		return failed("create", s.Path, err)
	}
	made, err := d.stat(temp)
	if err == nil && made.typ != Link {
		return failed("create", s.Path, errMoved)
	}
	if err == nil {
		like := made
		if s.found.typ == Link && made.uid == 0 {
			like = s.found // only root can keep another's ownership
		}
		err = d.setMetadata(temp, made, s.over(like, like.mode))
	}
	if err == nil {
		err = failed("replace", s.Path, unix.Renameat(d.fd, temp, d.fd, s.name))
	}
	if err != nil {
		return errors.Join(err, d.remove(temp, Link))
	}
	return nil
}

// discard lets go of the candidate, which is removed unless it was published.
func (s *step) discard() {
	if s.candidate != nil {
		s.candidate.close()
		s.candidate = nil
	}
}
