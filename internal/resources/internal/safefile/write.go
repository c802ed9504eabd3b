package safefile

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"tend/internal/host/safepath"
	"tend/resource"
)

// stageFile makes the candidate, complete with metadata, and has it validated.
func (s *step) stageFile(ctx context.Context) (err error) {
	validated := s.Content.set && !s.Validate.IsZero()
	if s.candidate, err = s.parent.newCandidate(s.name); err != nil {
		if s.found.mountRoot && !validated && s.Content.stream == nil && is(err, unix.EROFS, unix.EACCES) {
			return nil // a writable file mounted into a directory that is not
		}
		return err
	}
	content, err := s.Content.open(ctx)
	if err != nil {
		return err
	}
	defer content.close()
	if err := s.fill(ctx, &content); err != nil {
		return failed("write", s.Path, err)
	}
	if err := content.undisturbed(); err != nil || !validated {
		return err
	}
	if err := s.candidate.seal(); err != nil {
		return err
	}
	name, err := s.candidate.nameForValidators()
	if err != nil {
		return failed("validate", s.Path, err)
	}
	for _, validator := range append([]resource.Command{s.Validate}, s.AlsoValidate...) {
		if err := s.validate(ctx, validator, name); err != nil {
			return err
		}
	}
	return nil
}

// fill sets the owner before any content, while the candidate is private. The
// attributes and the final mode come last, as a write clears setuid and capabilities.
func (s *step) fill(ctx context.Context, content *reader) error {
	fd := s.candidate.fd
	fresh, err := statAt(fd, "")
	if err != nil {
		return err
	}
	inherits := s.found.typ == File && !s.parent.planted(s.found) && !s.awaitsSecret()
	want := s.over(fresh, s.newMode())
	if inherits {
		want = s.wanted()
		want.mode = s.inheritedMode(want)
	} else if s.found.typ == File {
		// A file that may be planted passes on no rights, but may still withhold some.
		want = s.over(fresh, s.newMode()&(s.found.mode|newSecretMode))
	}
	private := metadata{want.uid, want.gid, newSecretMode}
	if err := private.impose(fd, fresh.metadata()); err != nil {
		return err
	}
	if err := content.copyTo(ctx, fd); err != nil {
		return err
	}
	switch {
	case s.earlier != nil:
		err = errors.Join(s.earlier.Xattrs.impose(fd), setMtime(fd, s.earlier.Modified))
	case inherits:
		err = s.inheritXattrs(fd, want)
	}
	if err != nil {
		return err
	}
	return chmod(fd, want.mode)
}

func (s *step) inheritXattrs(fd int, want metadata) error {
	kept, err := s.parent.xattrs(s.name, s.found)
	if errors.Is(err, errMoved) {
		return nil // the file whose attributes these were is gone already
	}
	if err != nil {
		return err
	}
	if s.takenFromUser(want) {
		// They would keep the access that they gave themselves.
		delete(kept, accessACL)
		delete(kept, nfsACL)
		delete(kept, "security.capability")
	}
	if s.found.mode&^want.mode&0o077 != 0 {
		// Until the mode is set, it would open the new content to those who are to lose their access.
		delete(kept, nfsACL)
	}
	return kept.impose(fd)
}

func (s *step) publishFile(ctx context.Context) error {
	if s.candidate != nil {
		if err := s.candidate.install(s.found.typ == Absent); !is(err, unix.EBUSY) {
			return err
		}
	}
	s.env.Log.Warn("the file is a mount point, so it is written in place, not atomically", "path", s.Path)
	return s.writeInPlace(ctx)
}

func (s *step) writeInPlace(ctx context.Context) error {
	content, err := s.stagedContent(ctx)
	if err != nil {
		return err
	}
	defer content.close()
	if !s.found.mountRoot && s.parent.planted(s.found) {
		return failed("write", s.Path, safepath.ErrPlanted)
	}
	fd, err := s.parent.open(s.name, s.found, unix.O_WRONLY)
	if err != nil {
		return err
	}
	defer release(fd)
	// Reserving the room first keeps a full disk from leaving half of the new content.
	if err := unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, 0, content.info.size); is(err, unix.ENOSPC, unix.EDQUOT) {
		return failed("write", s.Path, err)
	}
	s.touched = true
	want := s.wanted()
	if err := want.impose(fd, s.found.metadata()); err != nil {
		return failed("set the owner or mode of", s.Path, err)
	}
	// Once begun, it is finished: stopping would leave the file half-written.
	if err := content.copyTo(context.WithoutCancel(ctx), fd); err != nil {
		return failed("write", s.Path, err)
	}
	err = unix.Ftruncate(fd, content.info.size)
	if err == nil && want.mode&(setuid|setgid) != 0 {
		err = chmod(fd, want.mode)
	}
	if err == nil && !s.Volatile {
		err = fsync(fd)
	}
	return failed("write", s.Path, err)
}

// stagedContent prefers the candidate, which is what was validated.
func (s *step) stagedContent(ctx context.Context) (reader, error) {
	if s.candidate == nil {
		return s.Content.open(ctx)
	}
	self, err := statAt(s.candidate.fd, "")
	if err != nil {
		return reader{}, failed("write", s.Path, err)
	}
	fd, err := unix.FcntlInt(uintptr(s.candidate.fd), unix.F_DUPFD_CLOEXEC, 0)
	return reader{fd: fd, path: s.Path, info: self}, failed("write", s.Path, err)
}
