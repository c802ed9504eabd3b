package lang

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tend/internal/host/sourcefiles"
	"tend/internal/host/watch"
	"tend/internal/lang/modules"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/plugin"
)

const (
	extension = sourcefiles.Extension
	entryName = sourcefiles.Entry
)

// sources is the resolve.Loader for the local disk. It notes every path it touches, so that they can be watched.
type sources struct {
	files, empty []string
	busy         bool
	read         func(path string, limit int64) ([]byte, error)

	// sum covers all that Read has given.
	sum hash.Hash

	seen map[string]bool
	// firstNames gives, for a file's real path, the path by which it was first reached.
	firstNames map[string]string
	workDir    string
	// confine, if set, is the folder that no path may lead out of.
	confine string
	// folder is that of the entry, and store has the modules from git. They are set with the entry.
	folder string
	store  *modules.Store
}

func newSources() *sources {
	workDir, _ := os.Getwd() // Without it, names are shown in full.
	return &sources{read: watch.ReadSettled, sum: sha256.New(), seen: map[string]bool{}, firstNames: map[string]string{}, workDir: workDir}
}

// patientSources is for commands that run once: it waits for a file that is being written.
func patientSources(ctx context.Context) *sources {
	s := newSources()
	s.read = func(path string, limit int64) ([]byte, error) { return sourcefiles.Read(ctx, path, limit) }
	return s
}

func (s *sources) note(path string) {
	if !s.seen[path] {
		s.seen[path], s.files = true, append(s.files, path)
	}
}

// shown gives a path relative to the folder that confines it, or the working folder, if it lies beneath that.
func (s *sources) shown(path string) string {
	if relative, beneath := strings.CutPrefix(path, s.confine+"/"); beneath && s.confine != "" {
		return relative
	}
	if relative, beneath := strings.CutPrefix(path, s.workDir+"/"); beneath && s.workDir != "" {
		return relative
	}
	return path
}

func failure(err error) diag.List { return diag.List{{Message: err.Error()}} }

// load reads and binds the program in a file or folder.
func (s *sources) load(path string) (*resolve.Program, diag.List) {
	entry, err := s.locateEntry(path)
	if err != nil {
		return nil, failure(err)
	}
	resolved, errs := resolve.Load(s, entry)
	return resolved, errs.Sorted()
}

func (s *sources) locateEntry(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("cannot find %s: %w", path, err)
	}
	if err := s.admitSource(absolute); err != nil {
		return "", fmt.Errorf("%s: %w", s.shown(absolute), err)
	}
	entry := s.locate(absolute)
	s.folder = filepath.Dir(entry)
	s.store = modules.Open(s.folder)
	return entry, nil
}

func (s *sources) Key(path string) string { return s.store.Key(path) }

func (s *sources) Locate(dir, spec string) (path string, err error) {
	switch {
	case spec == "":
		return "", errors.New("an import needs the path of a file or folder")
	case modules.IsRemote(spec):
		for kept := range s.store.Paths {
			if err := s.admit(kept); err != nil {
				return "", err
			}
		}
		path, err = s.store.Locate(dir, spec, s.note)
	default:
		path, err = modules.Join(dir, spec)
	}
	if err == nil {
		err = s.admitSource(path)
	}
	if err != nil {
		s.busy = s.busy || errors.Is(err, watch.ErrBusy)
		return "", err
	}
	return s.locate(path), nil
}

// admitSource is admit for every path that locate may look at.
func (s *sources) admitSource(path string) error {
	if path == s.confine {
		return s.admit(filepath.Join(path, entryName))
	}
	return s.admit(path, filepath.Join(path, entryName), path+extension)
}

// admit fails if the program is confined, and a path leads out of its folder.
func (s *sources) admit(paths ...string) error {
	if s.confine == "" {
		return nil
	}
	for _, path := range paths {
		if err := sourcefiles.Within(s.confine, path); err != nil {
			return err
		}
	}
	return nil
}

// locate finds the file that path means: itself, the entry of its folder, or itself with the extension.
func (s *sources) locate(path string) string {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		path = filepath.Join(path, entryName)
	case err != nil && filepath.Ext(path) != extension:
		s.note(filepath.Join(path, entryName))
		s.note(path + extension)
		if _, err := os.Stat(path + extension); err == nil {
			s.note(path)
			path += extension
		}
	}
	s.note(path)
	actual, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	if s.firstNames[actual] == "" {
		s.firstNames[actual] = path
	}
	return s.firstNames[actual]
}

func (s *sources) Read(path string) (name string, data []byte, err error) {
	name = s.shown(path)
	data, err = s.read(path, syntax.MaxSourceSize)
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	switch {
	case errors.Is(err, watch.ErrBusy):
		s.busy = true
		return "", nil, fmt.Errorf("%s %w", name, err)
	case errors.Is(err, watch.ErrTooLarge):
		return "", nil, fmt.Errorf("%s:1:1: a source file is limited to %d MB", name, syntax.MaxSourceSize>>20)
	case err != nil:
		return "", nil, fmt.Errorf("cannot read %s: %w", name, err)
	case len(data) == 0:
		s.empty = append(s.empty, path)
	}
	fmt.Fprintln(s.sum, len(data))
	s.sum.Write(data)
	return name, data, nil
}

func (s *sources) digest(plugins []*plugin.Plugin) string {
	for _, p := range plugins {
		fmt.Fprintln(s.sum, p.Digest)
	}
	return fmt.Sprintf("%.8x", s.sum.Sum(nil))
}
