package secrets

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const privateMode = 0o600

// writeFile makes content durable under a temporary name, then has place give
// it its own: os.Rename to replace a file, or os.Link never to.
func writeFile(path string, content []byte, mode fs.FileMode, place func(from, to string) error) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), ".tend-secret-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(content)
	if err := errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	if err := place(temporary.Name(), path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

// makeDir makes a private folder and its parents, durably.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
