package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/host/salvage"
)

const privateMode = 0o600

const recordVersion = 1

// earliestYear tells a clock that has not been set yet from one that has been set back.
const earliestYear = 2026

// ErrDue says that a secret has yet to be generated or rotated.
var ErrDue = errors.New("is generated when the program is applied")

// Record is a generated secret as it is stored.
type Record struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Kind    Kind      `json:"kind"`
	Created time.Time `json:"created_at"`
	Secret  string    `json:"secret"`
	Public  string    `json:"public,omitempty"`
	// Previous is the secret before the last rotation, for whoever must finish one by hand.
	Previous string `json:"previous,omitempty"`
	// Expired has the next reader replace the secret.
	Expired bool `json:"expired,omitempty"`
}

// Store holds a node's generated secrets, one to a file.
type Store struct{ dir string }

// NewStore gives the store in a state folder. It makes nothing until a secret is generated.
func NewStore(stateDir string) Store { return Store{filepath.Join(stateDir, "secrets")} }

// Path gives the file of a secret.
func (s Store) Path(name string) string { return filepath.Join(s.dir, url.PathEscape(name)+".json") }

// Get reads a stored secret. Its error matches fs.ErrNotExist if there is none.
func (s Store) Get(name string) (Record, error) { return readRecord(s.Path(name)) }

func readRecord(path string) (Record, error) {
	content, err := durable.Read(path)
	if err != nil {
		return Record{}, err
	}
	var record Record
	err = json.Unmarshal(content, &record)
	switch {
	case record.Version > recordVersion:
		return Record{}, fmt.Errorf("%s was written by a newer tend (format %d)", path, record.Version)
	case err != nil || record.Secret == "" || salvage.Verify(content) != nil:
		// The decoder's words could quote the secret.
		return Record{}, fmt.Errorf("%s is damaged; restore it, or remove it to have a new secret generated", path)
	}
	return record, nil
}

// Current gives the stored secret, or ErrDue if there is none or its time is up. It changes nothing.
func (s Store) Current(request Request, now time.Time) (Record, error) {
	record, err := s.Get(request.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Record{}, ErrDue
	case err != nil:
		return Record{}, err
	case record.Kind != request.Kind:
		return Record{}, fmt.Errorf("the secret %q is already a %s; choose another name", request.Name, record.Kind)
	case record.Expired || request.Rotate > 0 && now.Sub(record.Created) >= request.Rotate:
		return record, ErrDue
	}
	return record, nil
}

// Ensure gives the current secret. One that is due is generated, and is on disk before it is returned.
func (s Store) Ensure(request Request, now time.Time) (Record, error) {
	if record, err := s.Current(request, now); !errors.Is(err, ErrDue) {
		if err == nil && request.Rotate > 0 && record.Created.Sub(now) > request.Rotate && now.Year() >= earliestYear {
			return s.redate(record, now), nil
		}
		return record, err
	}
	return s.update(func() (Record, error) {
		old, err := s.Current(request, now)
		if !errors.Is(err, ErrDue) {
			return old, err
		}
		record := Record{Version: recordVersion, Name: request.Name, Kind: request.Kind, Created: now.UTC(), Previous: old.Secret}
		if record.Secret, record.Public, err = request.generate(); err != nil {
			return Record{}, err
		}
		return record, s.write(record)
	})
}

// redate is for a secret that was made while the clock was ahead, and would otherwise not be rotated until that time comes.
func (s Store) redate(record Record, now time.Time) Record {
	redated, err := s.update(func() (Record, error) {
		stored, err := s.Get(record.Name)
		if err != nil {
			return Record{}, err
		}
		stored.Created = now.UTC()
		return stored, s.write(stored)
	})
	if err != nil {
		return record // It still serves, and the next read tries again.
	}
	return redated
}

// Expire has a secret replaced as soon as a program reads it: at once, under a daemon.
func (s Store) Expire(name string) error {
	if _, err := s.Get(name); err != nil {
		return err
	}
	_, err := s.update(func() (Record, error) {
		record, err := s.Get(name)
		if err != nil {
			return Record{}, err
		}
		record.Expired = true
		return record, s.write(record)
	})
	return err
}

// List gives the stored secrets. The error names those that cannot be read.
func (s Store) List() ([]Record, error) {
	files, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var records []Record
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		if record, problem := readRecord(filepath.Join(s.dir, file.Name())); problem != nil {
			err = errors.Join(err, problem)
		} else {
			records = append(records, record)
		}
	}
	return records, err
}

// update runs change under a lock, so that two readers never generate two secrets for one name.
func (s Store) update(change func() (Record, error)) (Record, error) {
	if err := durable.MakeFolder(s.dir); err != nil {
		return Record{}, err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return Record{}, err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return Record{}, &fs.PathError{Op: "lock", Path: s.dir, Err: err}
	}
	return change()
}

func (s Store) write(record Record) error {
	content, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(s.Path(record.Name), salvage.Stamp(append(content, '\n')), privateMode)
}
