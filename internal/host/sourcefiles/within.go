package sourcefiles

import (
	"errors"
	"os"
	"path/filepath"

	"tend/internal/base/pathname"
)

var errLeaves = errors.New("this path leads out of the revision")

// Within fails if path leads out of folder, by its name or through a link. It looks at nothing
// outside, so its answer does not tell what is there.
func Within(folder, path string) error {
	relative, err := filepath.Rel(folder, path)
	if err != nil || !filepath.IsLocal(relative) {
		return errLeaves
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if _, err := root.Stat(relative); err != nil && !pathname.IsAbsent(err) {
		return errLeaves
	}
	return nil
}
