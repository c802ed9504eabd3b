package rig

import (
	"fmt"
	"os"
	"path/filepath"
)

// Replace writes a file in one step, so that tend never finds it empty.
func Replace(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// HasContent fails unless a file holds just this text.
func HasContent(path, want string) error {
	got, err := os.ReadFile(path)
	if err == nil && string(got) != want {
		return fmt.Errorf("%s holds %q, want %q", path, got, want)
	}
	return err
}
