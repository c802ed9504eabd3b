// Package revision keeps programs as content-addressed trees of files: it packs them, signs them,
// stores them in the cluster, and keeps verified copies on a node.
//
// A revision is one stream: its manifest, and then the content of its files in order.
// Its ID is the hash of the manifest.
package revision

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"tend/internal/model/deploy"
)

// Limits on one revision.
const (
	MaxSize  = 512 << 20
	MaxFiles = 100_000
	// MaxArchive bounds an archive, packed or not. It leaves room for headers and for what is left out, such as .git.
	MaxArchive = 2 * MaxSize

	maxPath     = 1024
	maxName     = 255
	maxManifest = 32 << 20
)

const bufferSize = 256 << 10

// Errors that callers tell apart. Others wrap them, with the details.
var (
	ErrInvalid  = errors.New("invalid revision")
	ErrTooLarge = errors.New("the revision is too large")
	ErrMissing  = errors.New("the revision is not stored")
	ErrFull     = errors.New("the cluster has no room for the revision")
	ErrUnsigned = errors.New("the revision is not signed by an authorized key")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...))
}

// Revision is a snapshot of a program. Its content is in a temporary file, until Close.
type Revision struct {
	id         deploy.RevisionID
	manifest   []byte
	entries    []entry
	spool      *os.File
	signatures signatures
	notes      []string
}

// ID is the same for the same tree, wherever that came from.
func (r *Revision) ID() deploy.RevisionID { return r.id }

// Files counts the files and links.
func (r *Revision) Files() int { return len(r.entries) }

// Size counts the bytes of the files.
func (r *Revision) Size() (size int64) {
	for _, e := range r.entries {
		size += e.size
	}
	return size
}

// Notes tell of the ways in which the revision differs from its source that may surprise.
func (r *Revision) Notes() []string { return r.notes }

// Close gives up the content.
func (r *Revision) Close() error { return r.spool.Close() }

// Unpack writes the files to a folder that is empty or does not exist yet.
func (r *Revision) Unpack(dir string) error {
	return unpack(r.entries, bufio.NewReader(r.content()), dir)
}

func (r *Revision) open(e entry) io.Reader { return io.NewSectionReader(r.spool, e.offset, e.size) }

func (r *Revision) content() io.Reader {
	parts := make([]io.Reader, len(r.entries))
	for i, e := range r.entries {
		parts[i] = r.open(e)
	}
	return io.MultiReader(parts...)
}

func (r *Revision) stream() io.Reader {
	return io.MultiReader(bytes.NewReader(r.manifest), r.content())
}
