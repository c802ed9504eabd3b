package modules

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"tend/internal/base/lazy"
	"tend/internal/base/pathname"
)

// cacheDir is where modules are kept, beneath the folder of the lock file.
const cacheDir = ".tend/modules"

// cachedRoot matches the folder of a cached module, at the start of a path.
var cachedRoot = lazy.Regexp(`^(.*/` + regexp.QuoteMeta(cacheDir) + `/[0-9a-f]{64})(?:/|$)`)

// rootOf gives the folder of the cached module that holds a path, or "".
func rootOf(path string) string {
	if !strings.Contains(path, cacheDir) {
		return ""
	}
	if match := cachedRoot().FindStringSubmatch(path); match != nil {
		return match[1]
	}
	return ""
}

// Join resolves a path that a file in dir names, and refuses to lead out of a cached module.
// It need not look at the disk: a module with a link that leads out of it has no valid hash.
func Join(dir, path string) (string, error) {
	joined := filepath.Join(dir, path)
	if filepath.IsAbs(path) {
		joined = filepath.Clean(path)
	}
	if root := rootOf(dir); root != "" && !pathname.Within(joined, root) {
		return "", errors.New("this path leads out of the git module that names it")
	}
	return joined, nil
}

// hashTree covers the names and content of files and links. It leaves out
// modes and empty folders, which not every way of copying a program keeps.
func hashTree(dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	sum := sha256.New()
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := describe(root, path, entry.Type())
		fmt.Fprintf(sum, "%s\x00%s\x00", path, content)
		return err
	})
	return fmt.Sprintf("%s%x", hashPrefix, sum.Sum(nil)), err
}

func describe(root *os.Root, path string, kind fs.FileMode) (string, error) {
	if kind == fs.ModeSymlink {
		if _, err := root.Stat(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("the link %q does not stay inside the module: %w", path, errors.Unwrap(err))
		}
		target, err := root.Readlink(path)
		return "link " + target, err
	}
	if !kind.IsRegular() {
		return "", fmt.Errorf("%q is neither a file, a folder nor a link", path)
	}
	file, err := root.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("file %x", sum.Sum(nil)), err
}
