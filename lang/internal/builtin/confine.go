package builtin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrLeaves is for a path that a confined program may not follow.
var ErrLeaves = errors.New("this path leads out of the revision")

// PublicSource tells nothing that a node keeps to itself, so a confined program may load it. Any other is withheld.
type PublicSource interface {
	Source
	Public()
}

// Within fails if path leads out of folder, by its name or through a link. It looks at nothing
// outside, so its answer does not tell what is there.
func Within(folder, path string) error {
	relative, err := filepath.Rel(folder, path)
	if err != nil || !filepath.IsLocal(relative) {
		return ErrLeaves
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(relative); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return ErrLeaves
	}
	return nil
}
