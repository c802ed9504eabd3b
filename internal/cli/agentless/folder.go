package agentless

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"tend/internal/base/routine"
	"tend/internal/cli/install"
	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
)

const (
	// keptBinaries lets operators with different releases share a host without copying each time.
	keptBinaries = 3
	// A copy that has not grown for stalePart was cut off.
	stalePart    = time.Hour
	lockPatience = 30 * time.Second
)

// folder is the private one that bootstrap.sh has made.
type folder string

func (f folder) program() string { return filepath.Join(string(f), "program") }

// lock keeps others from replacing the program, until the file is closed.
func (f folder) lock(ctx context.Context) (*os.File, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", f, err), file.Close())
		}
		if !routine.Sleep(ctx, 50*time.Millisecond) {
			return nil, errors.Join(errors.New("another tend is at work on this host over SSH; try again when it is done"), file.Close())
		}
	}
}

func (f folder) receive(archive io.Reader, id deploy.RevisionID) error {
	r, err := revision.ReadArchive(archive)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.ID() != id {
		return fmt.Errorf("revision %.12s arrived as %.12s", id, r.ID())
	}
	return install.ReplaceFolder(f.program(), r.Unpack)
}

// prune removes the binaries that were used longest ago. What it cannot remove does no harm.
func (f folder) prune() {
	entries, _ := os.ReadDir(string(f))
	var binaries, due []fs.FileInfo
	for _, entry := range entries {
		switch info, err := entry.Info(); {
		case err != nil:
		case strings.HasPrefix(info.Name(), "tend-"):
			binaries = append(binaries, info)
		case strings.HasPrefix(info.Name(), "part-") && time.Since(info.ModTime()) > stalePart:
			due = append(due, info)
		}
	}
	slices.SortFunc(binaries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range append(due, binaries[min(keptBinaries, len(binaries)):]...) {
		_ = os.Remove(filepath.Join(string(f), info.Name()))
	}
}
