package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const folderMode = 0o755

// unpack writes entries that checkTree has passed, so no path leads through a link. Modes do not depend on the umask.
func unpack(entries []entry, content io.Reader, dir string) error {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Chmod(".", folderMode); err != nil {
		return err
	}
	made, buffer := map[string]bool{}, make([]byte, bufferSize)
	for _, e := range entries {
		for folder := range foldersOf(e.path) {
			if made[folder] {
				continue
			}
			made[folder] = true
			if err := errors.Join(root.Mkdir(folder, folderMode), root.Chmod(folder, folderMode)); err != nil {
				return err
			}
		}
		if err := e.write(root, content, buffer); err != nil {
			return err
		}
	}
	return nil
}

func (e entry) write(root *os.Root, content io.Reader, buffer []byte) error {
	if e.kind == link {
		return root.Symlink(e.target, e.path)
	}
	file, err := root.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(e.copy(file, content, buffer), file.Chmod(e.kind.mode()), file.Close())
}

// copy passes on the entry's part of content, and checks it.
func (e entry) copy(to io.Writer, content io.Reader, buffer []byte) error {
	sum := sha256.New()
	if _, err := io.CopyBuffer(io.MultiWriter(to, sum), io.LimitReader(content, e.size), buffer); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != e.hash {
		return invalid("%q does not have the hash in the manifest", e.path)
	}
	return nil
}

// compare gives the first way in which a folder is not what unpack would make.
func compare(entries []entry, dir string) error {
	wanted, folders := make(map[string]entry, len(entries)), map[string]bool{".": true}
	for _, e := range entries {
		wanted[e.path] = e
		for folder := range foldersOf(e.path) {
			folders[folder] = true
		}
	}
	buffer := make([]byte, bufferSize)
	err := filepath.WalkDir(dir, func(path string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		info, err := found.Info()
		switch e, isWanted := wanted[name]; {
		case err != nil:
			return err
		case isWanted && e.isAt(path, info, buffer), folders[name] && info.Mode()&^fs.ModeSetgid == fs.ModeDir|folderMode:
			delete(wanted, name)
			return nil
		case isWanted || folders[name]:
			return fmt.Errorf("%s has been changed", name)
		}
		return fmt.Errorf("%s has been added", name)
	})
	for _, e := range entries {
		if _, missed := wanted[e.path]; missed && err == nil {
			return fmt.Errorf("%s is missing", e.path)
		}
	}
	return err
}

func (e entry) isAt(path string, info fs.FileInfo, buffer []byte) bool {
	if e.kind == link {
		target, _ := os.Readlink(path)
		return target == e.target
	}
	if info.Mode() != e.kind.mode() || info.Size() != e.size {
		return false
	}
	file, err := os.OpenFile(path, readFlags|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return e.copy(io.Discard, file, buffer) == nil
}
