package pause

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"tend/internal/host/durable"
)

// File keeps pauses across restarts. It exists only while there are any.
type File struct {
	path string
	// node is set if they are that node's own.
	node string
}

type fileContent struct {
	Version int `json:"version"`
	Pauses  Set `json:"pauses"`
}

// OwnFile has a node's own pauses.
func OwnFile(stateDir, node string) File { return File{filepath.Join(stateDir, "pauses.json"), node} }

// HeardFile has those of the cluster that last reached the node.
func HeardFile(stateDir string) File {
	return File{path: filepath.Join(stateDir, "cluster-pauses.json")}
}

// Load gives a pause of everything in place of a file that cannot be read.
func (f File) Load() Set {
	pauses, err := f.read()
	if err != nil {
		pauses = Set{standIn("unreadable", f.path, err)}
	}
	for i := range pauses {
		if pauses[i].Local = f.node != ""; pauses[i].Local {
			pauses[i].Node = f.node
		}
	}
	return pauses
}

func (f File) read() (Set, error) {
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var content fileContent
	if err := json.Unmarshal(text, &content); err != nil {
		return nil, err
	}
	return content.Pauses, checkVersion(content.Version)
}

// Save sets a file that cannot be read aside, rather than lose it.
func (f File) Save(pauses Set) error {
	if _, unreadable := f.read(); unreadable != nil {
		if err := os.Rename(f.path, f.path+".unreadable"); err != nil {
			return err
		}
	}
	if len(pauses) == 0 {
		if err := os.Remove(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return durable.SyncFolder(filepath.Dir(f.path))
	}
	text, err := json.MarshalIndent(fileContent{version, pauses}, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(f.path, append(text, '\n'), 0o600)
}
