package trial

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"tend/internal/base/routine"
	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/render"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/value"
)

// files has what a test says about paths. It lies over the program's own files.
type files map[string]entry

// entry is a file, a folder, or with neither nothing at all.
type entry struct {
	content          value.Value
	isFile, isFolder bool
	// own is set for a path that is relative, and so means a part of the program.
	own bool
}

func newFiles(given value.Value, dir string) (files, error) {
	all := files{}
	for _, file := range given.Entries() {
		name := file.Key.Str()
		path := filepath.Clean(name)
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		isFolder := strings.HasSuffix(name, "/")
		switch {
		case name == "":
			return nil, errors.New("a path cannot be empty")
		case file.Value.IsNull():
			all[path] = entry{own: !filepath.IsAbs(name)}
		case isFolder && file.Value.Str() != "":
			return nil, fmt.Errorf(`%s is a folder, so its content is ""`, file.Key)
		default:
			all[path] = entry{content: file.Value, isFile: !isFolder, isFolder: isFolder, own: !filepath.IsAbs(name)}
		}
	}
	return all, nil
}

// at tells what the test says is at a path, if it says. own is set for a part of the program.
func (f files) at(path string, own bool) (found entry, given bool) {
	if len(f.children(path)) > 0 {
		return entry{isFolder: true}, true
	}
	if found, given = f[path]; given {
		return found, true
	}
	// Beneath a path that is given, there is only what is given.
	for path != "/" {
		path = filepath.Dir(path)
		if above, given := f[path]; given && above.own == own {
			return entry{}, true
		}
	}
	return entry{}, false
}

// children has the names that the test puts in a folder, and whether each is a folder.
func (f files) children(dir string) map[string]bool {
	names := map[string]bool{}
	for path, file := range f {
		if rest, beneath := strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/"); beneath && rest != "" && (file.isFile || file.isFolder) {
			name, _, deeper := strings.Cut(rest, "/")
			names[name] = names[name] || deeper || file.isFolder
		}
	}
	return names
}

// read answers a source for a test in the folder dir.
func (f files) read(ctx context.Context, s builtin.PathSource, dir string) value.Value {
	path := s.HostPath()
	bundled, ok := s.(builtin.BundledSource)
	own := ok && bundled.Bundled()
	found, given := f.at(path, own)
	if listing, ok := s.(source.Listing); ok && (found.isFolder || !given && own) {
		return f.list(ctx, listing)
	}
	_, asksExistence := s.(source.Exists)
	switch {
	case !given && own:
		return loadOwn(ctx, s)
	case !given:
		return notGiven(s.String(), fmt.Sprintf(`files = {%q: "…"}, or null for no such file`, strings.TrimPrefix(path, dir+"/")))
	case asksExistence:
		return value.Bool(found.isFile || found.isFolder)
	case !found.isFile && !found.isFolder:
		return value.Unknownf(value.Absent, "there is nothing at %s", path).Value()
	}
	v, err := found.as(s)
	if unknown, ok := errors.AsType[*value.Unknown](source.Located(err)); ok {
		return unknown.Value()
	} else if err != nil {
		return value.Unknownf(value.Unavailable, "%s: %v", s, err).Value()
	}
	return v
}

// as gives what a source makes of a file or folder.
func (e entry) as(s builtin.PathSource) (value.Value, error) {
	path, text := s.HostPath(), e.content.Str()
	if _, ok := s.(source.Stat); ok {
		return e.stat(), nil
	}
	if e.isFolder {
		return value.Value{}, errors.New("it is a folder")
	}
	switch s := s.(type) {
	case source.File:
		return e.content.WithOrigin(&value.Origin{File: path}), nil
	case source.SecretFile, source.Encrypted:
		return e.content.Conceal().WithOrigin(&value.Origin{File: path}), nil
	case source.Data:
		return s.Format.Decode(path, text)
	case source.Template:
		parsed, err := render.Parse(path, text)
		return value.Func(parsed), err
	}
	return value.Value{}, errors.New("it is a file")
}

func (e entry) stat() value.Value {
	kind, mode := "file", "0644"
	if e.isFolder {
		kind, mode = "dir", "0755"
	}
	return value.Record(
		value.Field("type", value.Str(kind)), value.Field("mode", value.Str(mode)),
		value.Field("uid", value.Int(0)), value.Field("gid", value.Int(0)),
		value.Field("size", value.Int(int64(len(e.content.Str())))), value.Field("modified", value.Int(0)))
}

// list lays what is given over what a folder of the program has.
func (f files) list(ctx context.Context, listing source.Listing) value.Value {
	given := f.children(listing.Path)
	var entries []value.Entry
	if listing.Bundled() && !f[listing.Path].own {
		own := loadOwn(ctx, listing)
		if own.Unknown() != nil && len(given) == 0 {
			return own
		}
		for _, child := range own.Entries() {
			if _, replaced := f.at(filepath.Join(listing.Path, child.Key.Str()), true); !replaced {
				entries = append(entries, child)
			}
		}
	}
	for name, isFolder := range given {
		entries = append(entries, value.Field(name, value.Bool(isFolder)))
	}
	return value.Map(entries...)
}

// loadOwn reads a file of the program, and waits for one that is being written.
func loadOwn(ctx context.Context, s builtin.Source) value.Value {
	for {
		reading := s.Load(ctx, &builtin.Host{})
		if !reading.Busy {
			return reading.Value
		}
		if !routine.Sleep(ctx, reading.Again) {
			return value.Unknownf(value.Unavailable, "%s is still being written", s).Value()
		}
	}
}
