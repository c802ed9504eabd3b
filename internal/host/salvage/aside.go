// Package salvage finds damage in a state folder, and sets it aside so that tend can go on.
package salvage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tend/internal/host/durable"
)

const (
	folderName = "damaged"
	noteName   = "why.txt"
	// mostNotes keeps a failing disk from filling the status.
	mostNotes = 10
)

// SetAside moves those of some paths in a state folder that exist into a new folder, which it gives, with a note of why.
func SetAside(stateDir, why string, paths ...string) (folder string, err error) {
	parent := filepath.Join(stateDir, folderName)
	if err := durable.MakeFolder(parent); err != nil {
		return "", fmt.Errorf("cannot set damaged state aside: %w", err)
	}
	if folder, err = os.MkdirTemp(parent, time.Now().UTC().Format("20060102T150405Z-")); err != nil {
		return "", fmt.Errorf("cannot set damaged state aside: %w", err)
	}
	for _, path := range paths {
		if err := move(stateDir, path, folder); err != nil {
			_ = os.Remove(folder) // It stays if anything has reached it.
			return "", fmt.Errorf("cannot set damaged state aside: %w", err)
		}
	}
	// A full disk has room for a move, but not for the note, which is in the log too.
	_ = os.WriteFile(filepath.Join(folder, noteName), []byte(why+"\n"), 0o600)
	return folder, errors.Join(durable.SyncFolder(folder), durable.SyncFolder(parent))
}

func move(stateDir, path, folder string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	name, err := filepath.Rel(stateDir, path)
	if err != nil {
		return err
	}
	return os.Rename(path, filepath.Join(folder, strings.ReplaceAll(name, "/", "-")))
}

// Warnings tells of what has been set aside, until someone removes it.
func Warnings(stateDir string) (warnings []string) {
	parent := filepath.Join(stateDir, folderName)
	entries, _ := os.ReadDir(parent) // There is seldom one.
	for _, entry := range entries[max(0, len(entries)-mostNotes):] {
		folder := filepath.Join(parent, entry.Name())
		why, _ := durable.Read(filepath.Join(folder, noteName))
		if len(why) == 0 {
			why = []byte("some state was damaged")
		}
		warnings = append(warnings, fmt.Sprintf("%s; see %s, and remove it to end this warning", strings.TrimSpace(string(why)), folder))
	}
	return warnings
}
