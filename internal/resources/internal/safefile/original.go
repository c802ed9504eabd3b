package safefile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/internal/host/safepath"
)

// ErrChanged is the answer to a write that would lose what someone else wrote since its Original was read.
var ErrChanged = errors.New("something else has changed it since it was read")

// coarsestStamp covers the filesystems that keep times in whole seconds.
const coarsestStamp = 2 * time.Second

// Original is a file as it was read, for new content to be derived from. It never changes.
type Original struct {
	// Path is where the file is, once links are followed.
	Path string
	Text string

	found info
	// aged is set if any later write must have changed the file's times.
	aged bool
}

// Exists reports whether there was a file.
func (o *Original) Exists() bool { return o.found.typ == File }

// Owner gives the id of the user who owns the file.
func (o *Original) Owner() uint32 { return o.found.uid }

// Private reports whether the file's mode keeps some users from reading it.
func (o *Original) Private() bool { return o.Exists() && o.found.mode&0o004 == 0 }

// ReadOriginal reads a regular file of at most limit bytes, once nobody is
// writing it; a missing one is empty. It follows a link on the same terms as one
// earlier in a path. It gives back last, which may be nil, if that is still current.
func ReadOriginal(ctx context.Context, path string, limit int64, last *Original) (original *Original, err error) {
	const attempts = 4
	for range attempts {
		original, err = readOriginal(ctx, path, limit, last)
		if !errors.Is(err, errMoved) {
			break
		}
	}
	return original, err
}

func readOriginal(ctx context.Context, path string, limit int64, last *Original) (*Original, error) {
	parent, name, found, err := locate(path)
	if err == nil && found.typ == Link {
		parent.close()
		if path, err = follow(path); err != nil {
			return nil, err
		}
		parent, name, found, err = locate(path)
	}
	defer parent.close()
	switch {
	case err != nil:
		return nil, err
	case found.typ == Absent:
		return &Original{Path: path, found: found}, nil
	case found.typ != File:
		return nil, fmt.Errorf("%s is a %s, not a file", path, found.typ)
	case last != nil && last.aged && last.Path == path && last.found == found:
		return last, nil
	case parent.planted(found):
		return nil, failed("edit", path, safepath.ErrPlanted)
	}
	file, err := parent.read(name, found)
	if err != nil {
		return nil, err
	}
	defer file.close()
	return file.original(ctx, path, limit)
}

func (r *reader) original(ctx context.Context, path string, limit int64) (*Original, error) {
	if isGenerated(r.fd, r.info) {
		return nil, fmt.Errorf("%s cannot be edited: the kernel makes it up as it is read", path)
	}
	if err := r.settle(ctx); err != nil {
		return nil, failed("read", path, err)
	}
	if r.info.size > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB, the limit for a file that is edited", path, limit>>20)
	}
	resolution := 100 * time.Millisecond
	if r.info.ctime.Nsec == 0 {
		resolution = coarsestStamp
	}
	aged := time.Since(timeOf(r.info.ctime)) > resolution
	data, err := r.chunk(new([]byte), 0, r.info.size)
	if err == nil && r.undisturbed() != nil {
		err = failed("read", path, errMoved)
	}
	return &Original{Path: path, Text: string(data), found: r.info, aged: aged}, err
}

// follow gives the path that a link leads to.
func follow(link string) (string, error) {
	handle, err := safepath.Resolve(link, 0)
	if is(err, unix.ENOENT) {
		return "", fmt.Errorf("%s is a symlink that leads nowhere: %w", link, err)
	}
	if err != nil {
		return "", failed("follow", link, err)
	}
	defer release(handle)
	vetted, err := statAt(handle, "")
	if err != nil {
		return "", failed("follow", link, err)
	}
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", failed("follow", link, errMoved)
	}
	if named, err := statAt(unix.AT_FDCWD, target); err != nil || !named.same(vetted) {
		return "", failed("follow", link, errMoved)
	}
	// What was vetted may have been a hard link, which a link to the file's own name has replaced since.
	if reached, err := os.Readlink(syscalls.ProcPath(handle)); err == nil && reached != target || err != nil && vetted.links > 1 {
		return "", failed("follow", link, errMoved)
	}
	return target, nil
}

// confirmOriginal is the last look before a file is replaced or removed.
func (s *step) confirmOriginal(ctx context.Context) error {
	if s.Original == nil {
		return nil
	}
	// Reading also waits for a writer who has the file open, and whose text would go with the old inode.
	now, err := readOriginal(ctx, s.Path, s.Original.found.size, nil)
	if err != nil || now.found != s.Original.found || now.Text != s.Original.Text {
		return failed("replace", s.Path, ErrChanged)
	}
	return nil
}
