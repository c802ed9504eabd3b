package modules

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"tend/internal/base/lazy"
	"tend/internal/host/durable"
	"tend/internal/host/watch"
)

const (
	// LockName is the name of the lock file, which lies beside a program's entry.
	LockName    = "tend.lock"
	lockVersion = 1
	lockHeader  = "# The modules that this program imports, pinned by `tend modules`. Commit this file.\n\n"
	maxLockSize = 16 << 20
	hashPrefix  = "sha256:"
)

// Pin fixes what a source means.
type Pin struct {
	Source
	Commit string `toml:"commit" json:"commit"`
	// Hash covers the names and content of the files.
	Hash string `toml:"hash" json:"hash"`
}

type lockFile struct {
	Version int   `toml:"version"`
	Pins    []Pin `toml:"module,omitempty"`
}

var (
	validCommit = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	validHash   = lazy.Regexp(`^` + hashPrefix + `[0-9a-f]{64}$`)
)

// readLock gives no pins if there is no such file.
func readLock(path string) ([]Pin, error) {
	data, err := watch.ReadSettled(path, maxLockSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", LockName, err)
	}
	var lock lockFile
	err = toml.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &lock)
	if lock.Version > lockVersion {
		return nil, fmt.Errorf("%s has version %d, and this tend knows only version %d; upgrade tend", LockName, lock.Version, lockVersion)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	} else if err == nil {
		err = lock.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; restore it, or delete it and run `tend modules get` to pin every module anew", LockName, err)
	}
	return lock.Pins, nil
}

func (l lockFile) validate() error {
	if l.Version != lockVersion {
		return errors.New("it states no version")
	}
	for i, pin := range l.Pins {
		switch err := pin.validate(); {
		case err != nil:
			return fmt.Errorf("module %d: %w", i+1, err)
		case !validCommit().MatchString(pin.Commit) || !validHash().MatchString(pin.Hash):
			return fmt.Errorf("%s lacks a valid commit or hash", pin)
		case indexOf(l.Pins[:i], pin.Source) >= 0:
			return fmt.Errorf("%s is pinned twice", pin)
		}
	}
	return nil
}

func writeLock(path string, pins []Pin) error {
	data, err := toml.Marshal(lockFile{lockVersion, pins})
	if err != nil {
		return err
	}
	return durable.Rewrite(path, append([]byte(lockHeader), data...))
}

func indexOf(pins []Pin, source Source) int {
	return slices.IndexFunc(pins, func(pin Pin) bool { return pin.Source == source })
}
