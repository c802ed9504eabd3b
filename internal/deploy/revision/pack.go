package revision

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"tend/internal/base/pathname"
	"tend/internal/host/sourcefiles"
)

// Pack makes a revision of a folder with a main.tend, for which that file may stand.
// Any other file is packed as main.tend, with only the locked modules beside it: its folder may be anything.
func Pack(path string) (*Revision, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, sourcefiles.Unreadable(path, err)
	}
	dir, alone := path, ""
	if !info.IsDir() {
		if dir = filepath.Dir(path); filepath.Base(path) != sourcefiles.Entry {
			alone = path
		}
	} else if _, err := os.Lstat(filepath.Join(dir, sourcefiles.Entry)); errors.Is(err, fs.ErrNotExist) {
		return nil, invalid("%s has no %s", dir, sourcefiles.Entry)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, sourcefiles.Unreadable(dir, err)
	}
	defer root.Close()
	r, stale, err := build(func(d *draft) error {
		if alone != "" {
			return d.addAlone(root, alone)
		}
		return d.addFolder(root)
	})
	if stale != nil {
		r.notes = append(r.notes, fmt.Sprintf("%s is passed over: %v", SignatureName, stale))
	}
	return r, err
}

// readFlags keep a FIFO from blocking.
const readFlags = os.O_RDONLY | syscall.O_NONBLOCK

func (d *draft) addAlone(root *os.Root, path string) error {
	file, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return sourcefiles.Unreadable(path, err)
	}
	if err := d.addOpened(sourcefiles.Entry, file); err != nil {
		return err
	}
	d.notes = append(d.notes, fmt.Sprintf("%s is packed alone, as %s; to ship the files beside it, name a folder with a %[2]s", path, sourcefiles.Entry))
	return d.walk(root, func(name string, _ bool) bool {
		return name == lockName || name == filepath.Dir(modulesDir) || pathname.Within(name, modulesDir)
	})
}

// addFolder asks the filter as it goes, so that it reads nothing that is left out.
func (d *draft) addFolder(root *os.Root) error {
	var text []byte
	if info, err := root.Lstat(IgnoreName); err == nil && info.Mode().IsRegular() {
		file, err := root.OpenFile(IgnoreName, readFlags, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		if text, err = io.ReadAll(io.LimitReader(file, maxIgnoreFile+1)); err != nil {
			return err
		}
	}
	filter, err := newFilter(text, func(path string) bool {
		info, err := root.Lstat(path)
		return err == nil && !info.IsDir()
	})
	if err != nil {
		return err
	}
	err = d.walk(root, func(name string, isDir bool) bool {
		return name == SignatureName && !isDir || filter.admits(name, isDir)
	})
	d.notes = append(d.notes, filter.notes...)
	return err
}

func (d *draft) walk(root *os.Root, admits func(name string, isDir bool) bool) error {
	return fs.WalkDir(root.FS(), ".", func(name string, found fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return sourcefiles.Unreadable(filepath.Join(root.Name(), name), err)
		case name == ".":
			return nil
		case !admits(name, found.IsDir()):
			if found.IsDir() {
				return fs.SkipDir
			}
			return nil
		case found.IsDir():
			return checkPath(name)
		case found.Type() == fs.ModeSymlink:
			target, err := root.Readlink(name)
			if err != nil {
				return err
			}
			return d.addLink(name, target)
		case !found.Type().IsRegular():
			return d.addUnfit(name, special)
		}
		file, err := root.OpenFile(name, readFlags, 0)
		if err != nil {
			return sourcefiles.Unreadable(filepath.Join(root.Name(), name), err)
		}
		return d.addOpened(name, file)
	})
}

const special = "a device, a FIFO or a socket"

func (d *draft) addOpened(name string, file *os.File) error {
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return d.addUnfit(name, special)
	}
	return d.addFile(name, info.Mode(), info.Size(), file)
}
