package modules

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

const mend = "run `tend modules get`"

// Store is the lock file and cache of one folder. It reads nothing until it is asked for a module.
type Store struct {
	dir  string
	read bool
	pins []Pin
	// broken is why the lock file could not be read.
	broken error
	// verdicts has the outcome of each check of the cache, by hash.
	verdicts map[string]error
	// used has the pin behind each folder that Locate has given.
	used map[string]Pin
	// update is nil, except during a Sync.
	update *update
}

// Open gives the store of a program whose entry is in the absolute folder dir.
func Open(dir string) *Store {
	return &Store{dir: dir, verdicts: map[string]error{}, used: map[string]Pin{}}
}

func (s *Store) lockPath() string { return filepath.Join(s.dir, LockName) }

// folder gives the place of a module in the cache.
func (s *Store) folder(pin Pin) string {
	return filepath.Join(s.dir, cacheDir, strings.TrimPrefix(pin.Hash, hashPrefix))
}

// Paths lists the lock file, and then the folder of each module that it pins. It reads the lock file only once that has been taken.
func (s *Store) Paths(yield func(string) bool) {
	if !yield(s.lockPath()) {
		return
	}
	pins, _ := s.Pins() // Locate reports it.
	for _, pin := range pins {
		if !yield(s.folder(pin)) {
			return
		}
	}
}

// Pins lists what the lock file pins.
func (s *Store) Pins() ([]Pin, error) {
	if !s.read {
		s.read = true
		s.pins, s.broken = readLock(s.lockPath())
	}
	return s.pins, s.broken
}

// Locate gives the path that an import from git means, in a file of the folder
// from. It passes to note every path whose change could change the answer.
func (s *Store) Locate(from, spec string, note func(path string)) (string, error) {
	address, err := Parse(spec)
	if err != nil {
		return "", err
	}
	if importer, found := s.used[rootOf(from)]; found && address.isLocal() && !importer.isLocal() {
		return "", errors.New("a module from another host cannot import a local repository")
	}
	note(s.lockPath())
	pin, err := s.pin(address.Source)
	if err != nil {
		return "", err
	}
	note(s.folder(pin))
	if err := s.Verify(pin); err != nil {
		return "", err
	}
	s.used[s.folder(pin)] = pin
	return filepath.Join(s.folder(pin), address.Path), nil
}

func (s *Store) pin(source Source) (Pin, error) {
	pins, err := s.Pins()
	if err != nil {
		return Pin{}, err
	}
	if s.update != nil {
		return s.update.pin(source)
	}
	if i := indexOf(pins, source); i >= 0 {
		return pins[i], nil
	}
	return Pin{}, fmt.Errorf("%s is not pinned in %s; %s", source, LockName, mend)
}

// Verify checks that the cache has just the files that a pin stands for.
func (s *Store) Verify(pin Pin) error {
	verdict, known := s.verdicts[pin.Hash]
	if !known {
		verdict = check(s.folder(pin), pin.Hash)
		s.verdicts[pin.Hash] = verdict
	}
	if verdict != nil {
		return fmt.Errorf("%s %w; %s", pin, verdict, mend)
	}
	return nil
}

func check(folder, want string) error {
	switch hash, err := hashTree(folder); {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("is missing from " + cacheDir)
	case err != nil:
		return fmt.Errorf("is damaged in %s: %w", cacheDir, err)
	case hash != want:
		return fmt.Errorf("has been changed in %s, and no longer has the hash in %s", cacheDir, LockName)
	}
	return nil
}

// Key names a file of a cached module in a way that outlasts an update. For any other file it is "".
func (s *Store) Key(path string) string {
	root := rootOf(path)
	pin, found := s.used[root]
	if !found {
		return ""
	}
	name := pin.Name()
	if slices.ContainsFunc(s.pins, func(other Pin) bool { return other.Name() == name && other.Hash != pin.Hash }) && pin.Ref != "" {
		name += "@" + pin.Ref
	}
	return name + strings.TrimPrefix(path, root)
}
