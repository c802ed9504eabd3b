package sourcefiles

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Policies lists a file, or the sources beneath a folder other than tests. It fails if there is none.
func Policies(path string) ([]string, error) {
	found, err := Find(path, Extension)
	if found = slices.DeleteFunc(found, func(file string) bool { return strings.HasSuffix(file, TestSuffix) }); len(found) == 0 && err == nil {
		err = fmt.Errorf("there is no policy in %s", path)
	}
	return found, err
}

// PolicyName gives the name of the policy in a file.
func PolicyName(path string) string { return strings.TrimSuffix(filepath.Base(path), Extension) }
