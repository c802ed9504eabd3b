package lang

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/assist"
	"tend/internal/lang/check"
	"tend/internal/lang/resolve"
	"tend/internal/lang/trial"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
)

// editorPatience is how long an editor waits for a file that is being written.
const editorPatience = 200 * time.Millisecond

// draft is a program that is being edited, read and bound as far as that goes.
type draft struct {
	check.Subject
	sources *sources
	// own is the file in question, or nil if the program does not have it.
	own *resolve.Module
	// whole is clear for a module that no program imports yet. That may refer to resources that it lacks.
	whole bool
	errs  diag.List
}

// buffered gives sources that prefer what is open to what is on the disk, and have absolute names.
func (editing) buffered(ctx context.Context, buffers assist.Buffers) *sources {
	s := newSources()
	s.workDir, s.read = "", func(path string, limit int64) ([]byte, error) {
		if text, open := buffers.Get(path); open {
			return []byte(text), nil
		}
		ctx, cancel := context.WithTimeout(ctx, editorPatience)
		defer cancel()
		return sourcefiles.Read(ctx, path, limit)
	}
	return s
}

// read reads the program at entry, in which own may be.
func (e editing) read(s *sources, entry, own string, further ...string) *draft {
	entry = s.locate(entry)
	s.folder = filepath.Dir(entry)
	s.openNearestStore(entry)
	d := &draft{Subject: check.Subject{Builtins: slices.Clip(e.builtins)}, sources: s, whole: true}
	read := resolve.Read
	if e.lenient {
		read = resolve.Sketch
	}
	d.Resolved, d.errs = read(s, entry, further...)
	var faults diag.List
	d.Kinds, _, faults = e.plug(s, d.Resolved)
	d.errs = append(d.errs, faults...)
	own = assist.RealPath(own)
	for _, module := range d.Resolved.Modules {
		if assist.RealPath(module.Path) == own {
			d.own = module
		}
	}
	return d
}

// bind keeps its errors to itself after others, which may well have caused them.
func (d *draft) bind(bind func(*resolve.Program) diag.List) {
	if errs := bind(d.Resolved); len(d.errs) == 0 {
		d.errs = errs
	}
}

// draftOf gives the outermost program that imports a file, or else the file as a program.
func (e editing) draftOf(ctx context.Context, buffers assist.Buffers, path string) *draft {
	entries := entriesAbove(path)
	var plugged []*schema.Kind
	for _, entry := range append(entries, importers(buffers, path)...) {
		d := e.read(e.buffered(ctx, buffers), entry, path)
		if d.own != nil {
			d.whole = filepath.Base(entry) == entryName || len(entriesAbove(entry)) == 0
			return d.joined(plugged)
		}
		plugged = append(plugged, d.Kinds.Kinds()...)
	}
	d := e.read(e.buffered(ctx, buffers), path, path)
	d.whole = filepath.Base(path) == entryName || len(entries) == 0
	return d.joined(plugged)
}

// joined binds the draft. One that is not whole gets the kinds of the programs that it may be meant for.
func (d *draft) joined(kinds []*schema.Kind) *draft {
	for _, kind := range kinds {
		if !d.whole && d.Kinds.Kind(kind.Name) == nil {
			d.Kinds = d.Kinds.With(kind)
		}
	}
	d.bind(resolve.Bind)
	return d
}

// entriesAbove lists the other files named main.tend beside and above a file, the outermost first.
func entriesAbove(path string) (entries []string) {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		entry := sourcefiles.Nearest(dir, entryName)
		if entry != "" && entry != path {
			entries = slices.Insert(entries, 0, entry)
		}
		if dir = filepath.Dir(entry); entry == "" || dir == "/" || sourcefiles.Exists(filepath.Join(dir, ".git")) {
			return entries
		}
	}
}

// importers lists the open files that may import one.
func importers(buffers assist.Buffers, path string) (paths []string) {
	name := strings.TrimSuffix(filepath.Base(strings.TrimSuffix(path, "/"+entryName)), extension)
	for _, buffer := range buffers {
		if buffer.Path == path || isTest(buffer.Path) {
			continue
		}
		for line := range strings.Lines(buffer.Text) {
			if strings.HasPrefix(line, "import") && strings.Contains(line, name) {
				paths = append(paths, buffer.Path)
				break
			}
		}
	}
	slices.Sort(paths)
	return paths
}

// draftOfTests takes tests of one program.
func (e editing) draftOfTests(ctx context.Context, buffers assist.Buffers, path string, cases []trial.Case) *draft {
	s := e.buffered(ctx, buffers)
	entry, own, _ := s.subjectOf(path, cases[0])
	d := e.read(s, entry, own, own)
	if d.own == nil {
		return d
	}
	d.Test, d.Builtins = trial.Together(d.own.File, cases), append(d.Builtins, trial.Module())
	if d.Resolved.Entry == nil {
		d.Resolved.Entry = d.own
	}
	d.bind(resolve.BindTest)
	return d
}

// pointingAt adds a fault to each import of the file that leads to one of these, since they keep the file from being checked.
func (d *draft) pointingAt(faults diag.List) diag.List {
	all := slices.Clone(faults)
	for stmt, module := range d.Resolved.Imports {
		if d.own == nil || stmt.Span.File != d.own.File.Source || module == nil {
			continue
		}
		for needed := range d.Resolved.Needs(module) {
			i := slices.IndexFunc(faults, func(f diag.Diagnostic) bool {
				return needed != nil && !f.Span.IsZero() && f.Span.File.Name == needed.Path
			})
			if i >= 0 && needed != d.own {
				pointer := diag.Errorf(stmt.Path.Span, "%s has errors", filepath.Base(needed.Path))
				pointer.Notes = []diag.Note{{Span: faults[i].Span, Message: faults[i].Message}}
				all = append(all, pointer)
			}
		}
	}
	return all.Sorted()
}
