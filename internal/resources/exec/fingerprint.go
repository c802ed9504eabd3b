package exec

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"tend/internal/base/pathname"
	"tend/internal/host/safepath"
	"tend/internal/host/watch"
)

// writerPatience bounds the wait, over all watched paths, for files that are still being written.
const writerPatience = 10 * time.Second

// fingerprint sums up the names and content of the watched paths. It is empty
// if there are none. It is stored, so a change to its form reruns every command.
func (r *run) fingerprint(ctx context.Context) (string, error) {
	if len(r.Watch) == 0 {
		return "", nil
	}
	patience, cancel := context.WithTimeout(ctx, writerPatience)
	defer cancel()
	sum := sha256.New()
	s := surveyor{ctx: ctx, patience: patience, into: sum}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(r.Watch))) {
		info, err := safepath.Stat(path)
		if err == nil {
			err = s.describe(path, info.Mode().Type())
		}
		if err != nil && !pathname.IsAbsent(err) && !errors.Is(err, syscall.ELOOP) {
			return "", r.describeError("watch", err)
		}
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// surveyor writes one line for each file that it meets. It follows no link, and opens nothing but files and folders.
type surveyor struct {
	ctx, patience context.Context
	into          io.Writer
}

func (s surveyor) describe(path string, fileType fs.FileMode) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	content := sha256.New()
	var err error
	switch fileType {
	case 0:
		err = watch.CopySettled(s.patience, stoppable{s.ctx, content}, path)
	case fs.ModeSymlink:
		var link string
		link, err = os.Readlink(path)
		content.Write([]byte(link))
	case fs.ModeDir:
		err = s.describeEntries(path)
	}
	if err == nil {
		_, err = fmt.Fprintf(s.into, "%s\x00%d %x\n", path, uint32(fileType), content.Sum(nil))
	}
	return err
}

func (s surveyor) describeEntries(dir string) error {
	entries, err := safepath.ReadDir(dir)
	for _, entry := range entries {
		// What vanishes on the way counts as absent.
		if err := s.describe(filepath.Join(dir, entry.Name()), entry.Type()); err != nil && !pathname.IsAbsent(err) {
			return err
		}
	}
	return err
}

// stoppable lets a timeout end the reading of a huge file.
type stoppable struct {
	ctx  context.Context
	into io.Writer
}

func (s stoppable) Write(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	return s.into.Write(p)
}
