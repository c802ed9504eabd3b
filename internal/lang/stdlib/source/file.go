package source

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/pathname"
	"tend/internal/host/safepath"
	"tend/internal/host/watch"
	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/render"
	"tend/internal/model/data"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	// maxFileSize is the size of the largest file that a program can read.
	maxFileSize    = 64 << 20
	kernelFilePoll = 2 * time.Second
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

// read gives a reading of what convert makes of the file's content.
func (p Place) read(convert func(content []byte) (value.Value, error)) builtin.Reading {
	content, err := readFile(p.Path)
	if pathname.IsAbsent(err) {
		return p.reading(absent("there is no file %s", p.Path), nil)
	}
	if err != nil {
		return p.reading(value.Value{}, err)
	}
	return p.reading(convert(content))
}

// reading polls the kernel's own files, since they send no events.
func (p Place) reading(v value.Value, err error) builtin.Reading {
	if strings.HasPrefix(p.Path, "/proc/") || strings.HasPrefix(p.Path, "/sys/") {
		return polled(kernelFilePoll, v, err)
	}
	return reading(v, err)
}

func readFile(path string) ([]byte, error) { return watch.ReadSettled(path, maxFileSize) }

// File is a file's content.
type File struct{ Place }

func (f File) String() string { return fmt.Sprintf("fs.read(%q)", f.Path) }

// Load reads the file.
func (f File) Load(context.Context, *builtin.Host) builtin.Reading {
	return f.read(func(content []byte) (value.Value, error) {
		return value.Str(string(content)).WithOrigin(&value.Origin{File: f.Path}), nil
	})
}

// Data is a decoded file. Decoding is part of loading, so it is done once however many calls read it.
type Data struct {
	Place
	Format data.Format
}

func (d Data) String() string {
	return fmt.Sprintf("%s.load(%q)", strings.ToLower(string(d.Format)), d.Path)
}

// Load reads and decodes the file.
func (d Data) Load(context.Context, *builtin.Host) builtin.Reading {
	return d.read(func(content []byte) (value.Value, error) { return d.Format.Decode(d.Path, string(content)) })
}

// Template is a parsed template: a function value that holds a *render.Template.
type Template struct{ Place }

func (t Template) String() string { return fmt.Sprintf("template(%q)", t.Path) }

// Load reads and parses the file.
func (t Template) Load(context.Context, *builtin.Host) builtin.Reading {
	return t.read(func(content []byte) (value.Value, error) {
		parsed, err := render.Parse(t.Path, string(content))
		return value.Func(parsed), err
	})
}

// Exists tells whether a path leads to anything.
type Exists struct{ Place }

func (e Exists) String() string { return fmt.Sprintf("fs.exists(%q)", e.Path) }

// Load looks at the path.
func (e Exists) Load(context.Context, *builtin.Host) builtin.Reading {
	_, err := safepath.Stat(e.Path)
	if pathname.IsAbsent(err) {
		return e.reading(value.Bool(false), nil)
	}
	return e.reading(value.Bool(true), err)
}

// Stat is the metadata of what a path leads to.
type Stat struct{ Place }

func (s Stat) String() string { return fmt.Sprintf("fs.stat(%q)", s.Path) }

// Watches adds a folder's entries, whose coming and going changes its time and size.
func (s Stat) Watches(*builtin.Host) []resource.Watch { return watchFolders(s.Path) }

// Load looks at the path.
func (s Stat) Load(context.Context, *builtin.Host) builtin.Reading {
	found, err := safepath.Stat(s.Path)
	if pathname.IsAbsent(err) {
		return s.reading(absent("there is nothing at %s", s.Path), nil)
	} else if err != nil {
		return s.reading(value.Value{}, err)
	}
	stat := found.Sys().(*syscall.Stat_t)
	kind := cmp.Or(map[uint32]string{unix.S_IFREG: "file", unix.S_IFDIR: "dir"}[stat.Mode&unix.S_IFMT], "other")
	modified, _ := stat.Mtim.Unix()
	return s.reading(value.Record(
		value.Field("type", value.Str(kind)), value.Field("mode", value.Str(fmt.Sprintf("%04o", stat.Mode&^unix.S_IFMT))),
		value.Field("uid", value.Int(int64(stat.Uid))), value.Field("gid", value.Int(int64(stat.Gid))),
		value.Field("size", value.Int(stat.Size)), value.Field("modified", value.Int(modified))), nil)
}

// Listing maps the names in a folder to whether each is itself a folder, and no link to one.
type Listing struct{ Place }

func (l Listing) String() string { return fmt.Sprintf("fs.list(%q)", l.Path) }

// Lists marks the source.
func (Listing) Lists() {}

// Watches follows the folder's entries.
func (l Listing) Watches(*builtin.Host) []resource.Watch { return watchFolders(l.Path) }

// Load reads the folder.
func (l Listing) Load(context.Context, *builtin.Host) builtin.Reading {
	files, err := safepath.ReadDir(l.Path)
	if pathname.IsAbsent(err) {
		return l.reading(absent("there is no folder %s", l.Path), nil)
	}
	entries := make([]value.Entry, len(files))
	for i, file := range files {
		entries[i] = value.Field(file.Name(), value.Bool(file.IsDir()))
	}
	return l.reading(value.Map(entries...), err)
}

func watchFolders(paths ...string) []resource.Watch {
	watches := make([]resource.Watch, len(paths))
	for i, path := range paths {
		watches[i] = resource.Watch{Path: absolute(path), Scope: resource.Children, Follow: true}
	}
	return watches
}

// absolute resolves a path from a flag, since a watch takes no other kind.
func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return path
}
