package pauses

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"tend/internal/base/pathname"
	"tend/internal/base/shortage"
	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/model/pause"
)

// file keeps pauses across restarts. It exists only while there are any.
type file struct {
	path string
	// node is set if they are that node's own.
	node string
}

type fileContent struct {
	Version int       `json:"version"`
	Pauses  pause.Set `json:"pauses"`
}

// ownFile has a node's own pauses.
func ownFile(stateDir, node string) file { return file{filepath.Join(stateDir, "pauses.json"), node} }

// heardFile has those of the cluster that last reached the node.
func heardFile(stateDir string) file {
	return file{path: filepath.Join(stateDir, "cluster-pauses.json")}
}

// load gives a pause of everything in place of a file that cannot be read.
func (f file) load() pause.Set {
	pauses, err := f.read()
	if err != nil {
		pauses = pause.Set{pause.StandIn("unreadable", f.path, err)}
	}
	for i := range pauses {
		if pauses[i].Local = f.node != ""; pauses[i].Local {
			pauses[i].Node = f.node
		}
	}
	return pauses
}

func (f file) read() (pause.Set, error) {
	text, err := durable.Read(f.path)
	if pathname.IsAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var content fileContent
	if err := json.Unmarshal(text, &content); err != nil {
		return nil, err
	}
	return content.Pauses, cmp.Or(pause.CheckVersion(content.Version), salvage.Verify(text))
}

// save sets a file that cannot be read aside, rather than lose it.
func (f file) save(pauses pause.Set) error {
	if _, unreadable := f.read(); shortage.OfDescriptors(unreadable) {
		return unreadable
	} else if unreadable != nil {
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
	return salvage.WriteJSON(f.path, fileContent{pause.Version, pauses})
}
