package lang

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/modules"
	"tend/internal/lang/resolve"
	"tend/internal/lang/trial"
)

// Module is one version of a git repository that a program imports.
type Module struct {
	URL    string `json:"url"`
	Ref    string `json:"ref,omitempty"`
	Commit string `json:"commit"`
	Hash   string `json:"hash"`
	// Action is what FetchModules did: "kept", "fetched", "added", "updated" or "dropped".
	Action string `json:"action,omitempty"`
	// Was is the commit from which it was updated.
	Was string `json:"was,omitempty"`
	// Fault is what ListModules found wrong with it in the cache.
	Fault string `json:"fault,omitempty"`
}

func moduleOf(pin modules.Pin) Module {
	return Module{URL: pin.URL, Ref: pin.Ref, Commit: pin.Commit, Hash: pin.Hash}
}

// String gives the module as an import spells it.
func (m Module) String() string { return modules.Source{URL: m.URL, Ref: m.Ref}.String() }

// Is reports whether a URL names the module. It may lack git+, and without a ref it names every version.
func (m Module) Is(url string) bool {
	address, err := modules.Parse("git+" + strings.TrimPrefix(url, "git+"))
	return err == nil && address.URL == m.URL && (address.Ref == "" || address.Ref == m.Ref)
}

// ListModules lists what the lock file of the program in a file or folder pins. It uses no network.
func ListModules(ctx context.Context, path string) ([]Module, error) {
	s, _, err := openProgram(ctx, path)
	if err != nil {
		return nil, err
	}
	pins, err := s.store.Pins()
	all := make([]Module, len(pins))
	for i, pin := range pins {
		all[i] = moduleOf(pin)
		if fault := s.store.Verify(pin); fault != nil {
			all[i].Fault = fault.Error()
		}
	}
	return all, err
}

// VerifyImports fails if an import is not pinned, or does not find its module intact. It uses no network.
func VerifyImports(ctx context.Context, path string) error {
	s, entry, err := openProgram(ctx, path)
	if err != nil {
		return err
	}
	return s.readAll(entry)
}

// FetchModules runs git to make a program's lock file and cache hold just what
// it imports. A pinned module for which renew is true is pinned anew.
func FetchModules(ctx context.Context, path string, renew func(Module) bool) ([]Module, error) {
	s, entry, err := openProgram(ctx, path)
	if err != nil {
		return nil, err
	}
	changes, err := s.store.Sync(ctx, func(pin modules.Pin) bool { return renew(moduleOf(pin)) }, func() error { return s.readAll(entry) })
	all := make([]Module, len(changes))
	for i, change := range changes {
		all[i] = moduleOf(change.Pin)
		all[i].Action, all[i].Was = change.Action, change.Was
	}
	return all, err
}

func openProgram(ctx context.Context, path string) (s *sources, entry string, err error) {
	s = patientSources(ctx)
	if entry, err = s.locateEntry(path); err == nil && !sourcefiles.Exists(entry) {
		err = fmt.Errorf("there is no program %s", s.shown(entry))
	}
	return s, entry, err
}

// readAll follows the imports of all that shares the lock file of entry: the programs beside it, and the tests beneath it.
func (s *sources) readAll(entry string) error {
	dir := filepath.Dir(entry)
	beside, err := os.ReadDir(dir)
	if err != nil {
		return sourcefiles.Unreadable(dir, err)
	}
	var roots []string
	for _, file := range beside {
		if name := file.Name(); !file.IsDir() && filepath.Ext(name) == extension && !strings.HasPrefix(name, ".") {
			roots = append(roots, s.locate(filepath.Join(dir, name)))
		}
	}
	tests, _ := sourcefiles.Find(dir, sourcefiles.TestSuffix) // A folder that cannot be read is no part of the program.
	for _, test := range tests {
		if lock := sourcefiles.Nearest(filepath.Dir(test), modules.LockName); len(filepath.Dir(lock)) <= len(dir) {
			roots = append(roots, s.locate(test))
			if program := trial.DefaultProgram(test); strings.HasPrefix(program, dir) {
				roots = append(roots, s.locate(program))
			}
		}
	}
	if _, errs := resolve.Read(s, entry, roots...); len(errs) > 0 {
		return errs.Sorted()
	}
	return nil
}
