// Package source holds the inputs that built-ins read: files, the clock, facts and secrets.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"tend/engine/resource"
	"tend/internal/value"
	"tend/lang/internal/builtin"
)

const (
	// MaxFileSize is the size of the largest file that a program can read.
	MaxFileSize = 64 << 20
	// retryInterval is how soon a failed read is tried again, since its cure may send no event.
	retryInterval = 5 * time.Second
)

// Place is a path that a program reads.
type Place struct {
	// Path is absolute and clean.
	Path string
	// Relative is set if the program named it from its own folder, which makes it part of the program.
	Relative bool
}

// HostPath makes the read wait for the resources that manage the path.
func (p Place) HostPath() string { return p.Path }

// Bundled reports whether the file is part of the program.
func (p Place) Bundled() bool { return p.Relative }

// Watches follows the path, and what it links to.
func (p Place) Watches(*builtin.Host) []resource.Watch {
	return []resource.Watch{{Path: p.Path, Follow: true}}
}

// File is a file's content.
type File struct{ Place }

func (f File) String() string { return fmt.Sprintf("fs.read(%q)", f.Path) }

// Load reads the file.
func (f File) Load(context.Context, *builtin.Host) builtin.Reading {
	content, err := os.ReadFile(f.Path)
	if isMissing(err) {
		return builtin.Reading{Value: value.Unknownf(value.Absent, "there is no file %s", f.Path).Value()}
	}
	if err != nil {
		return unavailable(err)
	}
	return builtin.Reading{Value: value.Str(string(content)).WithOrigin(&value.Origin{File: f.Path})}
}

// Exists tells whether a path leads to anything.
type Exists struct{ Place }

func (e Exists) String() string { return fmt.Sprintf("fs.exists(%q)", e.Path) }

// Load looks at the path.
func (e Exists) Load(context.Context, *builtin.Host) builtin.Reading {
	_, err := os.Stat(e.Path)
	if err != nil && !isMissing(err) {
		return unavailable(err)
	}
	return builtin.Reading{Value: value.Bool(err == nil)}
}

// isMissing reports whether err proves that nothing is at a path.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func unavailable(err error) builtin.Reading {
	return builtin.Reading{Value: value.Unknownf(value.Unavailable, "%v", err).Value(), Again: retryInterval}
}
