package state

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"tend/internal/host/durable"
)

const (
	// Format is that of the state folder as a whole. No file in it has a higher version.
	Format = 1
	// markerName has the folder's format as its version. A folder without it has the first, so only later ones write it.
	markerName = "format.json"
	// mostHeadBytes is how far into a file its version may be.
	mostHeadBytes = 512
)

// CheckFormat refuses a folder that a newer tend has marked as its own. It is cheap enough for every command.
func CheckFormat(dir string) error { return checkVersion(filepath.Join(dir, markerName)) }

// checkFiles also finds a newer file in an unmarked folder, as after a copy by hand, before anything takes it for damage.
func checkFiles(dir string) error {
	for _, pattern := range []string{"*.json*", "cluster/*.json", "feeds/*.json", "seats/*.json", "secrets/*.json"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // The pattern is valid.
		for _, name := range names {
			if err := checkVersion(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkVersion passes a file that it cannot read, and leaves that to the file's owner.
func checkVersion(path string) error {
	if version := versionOf(path); version > Format {
		return fmt.Errorf("%s has format %.0f, and this tend knows only format %d, so the state folder is left as it is; use a newer tend", path, version, Format)
	}
	return nil
}

// versionOf looks among the scalars that open a JSON object. It gives zero if none is a version.
func versionOf(path string) float64 {
	file, err := durable.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	tokens := json.NewDecoder(io.LimitReader(file, mostHeadBytes))
	if opening, _ := tokens.Token(); opening != json.Delim('{') {
		return 0
	}
	for {
		name, _ := tokens.Token()
		value, err := tokens.Token()
		if _, isNested := value.(json.Delim); err != nil || isNested {
			return 0
		}
		if version, ok := value.(float64); ok && (name == "version" || name == "format") {
			return version
		}
	}
}
