// Package pathname answers the small questions about paths that every layer asks.
package pathname

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
)

// Within reports whether a clean path is the folder, or lies beneath it. It follows no link.
func Within(path, folder string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(folder, "/")+"/")
}

// IsAbsent reports whether an error says that nothing is at a path, as when a file stands in place of a folder above it.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
