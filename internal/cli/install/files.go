package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"tend/internal/host/durable"
)

func (d *Daemon) placeBinary() error {
	own, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		return err
	}
	if !exists("/usr/lib/systemd/system/tend.service") && !exists("/lib/systemd/system/tend.service") {
		if err := d.put(binaryPath, own, 0o755); err != nil {
			return err
		}
		return d.put(unitPath, []byte(Unit(binaryPath)), 0o644)
	}
	if !holds("/usr/bin/tend", own) {
		d.outcome.Notes = append(d.outcome.Notes, "the packaged tend is not this one, and stays; upgrade it with the package manager")
	}
	if !exists(unitPath) {
		return nil
	}
	// The package came later, and these would hide it.
	return d.change("removed "+binaryPath+" and its unit, in favour of the package", func() error {
		if err := errors.Join(d.remember(binaryPath), d.remember(unitPath)); err != nil {
			return err
		}
		return errors.Join(os.RemoveAll(binaryPath), os.Remove(unitPath))
	})
}

func (d *Daemon) placeToken() error {
	if d.Token == "" {
		return nil
	}
	return d.put(TokenPath, []byte(d.Token+"\n"), 0o600)
}

func (d *Daemon) placeProgram() error {
	if d.ProgramDir == "" || RevisionAt(programPath) == d.Revision {
		return nil
	}
	return d.change(fmt.Sprintf("put revision %.12s in %s", d.Revision, programPath), func() error {
		if err := durable.MakeFolder(filepath.Dir(programPath)); err != nil {
			return err
		}
		if exists(programPath) {
			if err := copyOver(programPath, lastProgramPath); err != nil {
				return err
			}
			d.waysBack = append(d.waysBack, func() error { return copyOver(lastProgramPath, programPath) })
		}
		return copyOver(d.ProgramDir, programPath)
	})
}

func (d *Daemon) placeConfig(old, config []byte, anew bool) error {
	switch {
	case bytes.Equal(old, config):
		return nil
	case !exists(ConfigPath):
		return d.put(ConfigPath, config, 0o600)
	case anew:
		if err := d.put(ConfigPath+".old", old, 0o600); err != nil {
			return err
		}
	}
	d.waysBack = append(d.waysBack, func() error { return durable.Rewrite(ConfigPath, old) })
	return d.change("changed "+ConfigPath, func() error { return durable.Rewrite(ConfigPath, config) })
}

// put writes a file unless it has that content.
func (d *Daemon) put(path string, content []byte, mode fs.FileMode) error {
	if holds(path, content) {
		return nil
	}
	return d.change("wrote "+path, func() error {
		if err := errors.Join(d.remember(path), durable.MakeFolders(filepath.Dir(path), 0o755)); err != nil {
			return err
		}
		return durable.Write(path, content, mode)
	})
}

// remember adds the way back to a file as it is now.
func (d *Daemon) remember(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		d.waysBack = append(d.waysBack, func() error { return os.RemoveAll(path) })
		return nil
	} else if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if err == nil {
		d.waysBack = append(d.waysBack, func() error { return durable.Write(path, old, info.Mode()) })
	}
	return err
}

// change makes one that the daemon must restart for.
func (d *Daemon) change(what string, do func() error) error {
	if err := os.WriteFile(owedPath, nil, 0o600); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	d.outcome.Changes = append(d.outcome.Changes, what)
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func holds(path string, content []byte) bool {
	old, err := os.ReadFile(path)
	return err == nil && bytes.Equal(old, content)
}
