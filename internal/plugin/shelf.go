package plugin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
	"tend/internal/host/sourcefiles"
	"tend/internal/model/schema"
	"tend/resource"
)

// A version of a plugin is copied to versions/DIGEST/files in its kind's folder, so that it can undo
// its work when its revision is gone. Each undo folder that needs it has a hard link to the pin
// beside those files. So the file system counts the users, and the store need not know.
const (
	versionsName = "versions"
	filesName    = "files"
	pinName      = "pin"
)

// keep sees that the plugin lasts as long as the resource's undo folder. The version earlier stays pinned too,
// since the record that names it may still be on the disk.
func (p *Plugin) keep(env *resource.Env, earlier string) error {
	p.host.shelf.Lock()
	defer p.host.shelf.Unlock()
	versions := filepath.Join(env.StateDir, versionsName)
	pin := filepath.Join(versions, p.Digest, pinName)
	if !sourcefiles.Exists(pin) {
		if err := errors.Join(sweep(versions), p.copyTo(filepath.Dir(pin))); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(env.UndoDir)
	for _, entry := range entries {
		if digest, isPin := strings.CutPrefix(entry.Name(), pinName+"-"); isPin && digest != p.Digest && digest != earlier {
			err = errors.Join(err, os.Remove(filepath.Join(env.UndoDir, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	if err := os.Link(pin, filepath.Join(env.UndoDir, pinName+"-"+p.Digest)); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.SyncFolder(env.UndoDir)
}

// copyTo writes the pin last, so a folder with one is complete.
func (p *Plugin) copyTo(folder string) error {
	err := p.verify(func(name string, content []byte) error {
		path := filepath.Join(folder, filesName, name)
		if err := durable.MakeFolder(filepath.Dir(path)); err != nil {
			return err
		}
		return durable.Write(path, content, 0o700)
	})
	if err != nil {
		return err
	}
	return durable.Write(filepath.Join(folder, pinName), nil, 0o600)
}

// Copy gives the plugin as it would be kept for an undo, in a folder that exists.
func (p *Plugin) Copy(folder string) (*Plugin, error) {
	if err := p.copyTo(folder); err != nil {
		return nil, err
	}
	return p.host.loadAlone(filepath.Join(folder, filesName, filepath.Base(p.Path)))
}

// loadAlone is for a copy, whose kinds were let in when it was made.
func (h *Host) loadAlone(path string) (*Plugin, error) {
	none, err := schema.NewSet()
	if err != nil {
		return nil, err
	}
	return h.Load(path, Disk{}, none)
}

// sweep removes the versions that no undo folder needs.
func sweep(versions string) (err error) {
	entries, _ := os.ReadDir(versions) // There may be none yet.
	for _, entry := range entries {
		folder := filepath.Join(versions, entry.Name())
		var pin unix.Stat_t
		if fault := unix.Stat(filepath.Join(folder, pinName), &pin); errors.Is(fault, fs.ErrNotExist) || fault == nil && pin.Nlink == 1 {
			// The pin goes first, so that what is half removed does not pass for complete.
			err = errors.Join(err, os.RemoveAll(filepath.Join(folder, pinName)), os.RemoveAll(folder))
		}
	}
	return err
}

// kept gives the copy that a prior names.
func (h *Host) kept(env *resource.Env, was prior) (*Plugin, error) {
	id := schema.Plugin{Path: filepath.Join(env.StateDir, versionsName, was.Digest, filesName, was.Executable), Digest: was.Digest}
	if p := h.inUse(id); p != nil {
		return p, nil
	}
	p, err := h.loadAlone(id.Path)
	if err == nil && p.Plugin != id {
		err = errors.New(id.Path + " has been changed")
	}
	return p, err
}
