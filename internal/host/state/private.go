package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"tend/internal/host/durable"
	"tend/internal/host/safepath"
)

// Vet fails if another user could have put anything in a state folder, or could swap it. It need not exist.
// What is there says which files an undo writes, and which plugins run.
func Vet(dir string) error {
	if err := vet(dir); err != nil {
		return fmt.Errorf("cannot use the state folder: %w", err)
	}
	return nil
}

func vet(dir string) error {
	if info, err := os.Stat(dir); err == nil && !safepath.Trusted(ownerOf(info)) {
		return anotherUsers(dir, info)
	} else if err == nil && info.Mode()&0o002 != 0 {
		return fmt.Errorf("anyone can write to %s", dir)
	}
	return vetWay(dir, dir)
}

func vetWay(dir, way string) error {
	keeper, err := safepath.KeeperAt(way)
	if err == nil && keeper != safepath.Nobody {
		return fmt.Errorf("%s can change or replace %s; use another --state-dir", keeper, dir)
	}
	// What we cannot enter gives us nothing, and its first use says so.
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }

func anotherUsers(path string, info fs.FileInfo) error {
	return fmt.Errorf("%s belongs to another user (uid %d)", path, ownerOf(info))
}

// Prepare makes the folder if need be, and keeps other users out. It comes before anything is written there.
func Prepare(dir string) error {
	if err := prepareFolder(dir); err != nil {
		return fmt.Errorf("cannot use the state folder: %w", err)
	}
	return nil
}

func prepareFolder(dir string) error {
	if err := vetWay(dir, filepath.Dir(dir)); err != nil {
		return err
	}
	if err := durable.MakeFolders(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err == nil {
		return errors.Join(vet(dir), durable.SyncEntry(dir))
	} else if !errors.Is(err, os.ErrExist) {
		return err
	}
	held, err := safepath.Hold(dir)
	if err != nil {
		return err
	}
	defer held.Release()
	info, err := os.Stat(held.Name)
	if err != nil {
		return err
	}
	if int(ownerOf(info)) != os.Geteuid() {
		return anotherUsers(dir, info)
	}
	if info.IsDir() && info.Mode()&0o077 != 0 {
		if err := closeFolder(held.Name, info.Mode()); err != nil {
			return err
		}
	}
	return vet(dir)
}

// closeFolder makes a folder private, unless it was named by mistake and others need it.
// Then tend's own entries are still private, each by its mode.
func closeFolder(dir string, mode fs.FileMode) error {
	entries, err := entriesOf(dir)
	if err != nil || mode&fs.ModeSticky != 0 {
		return err
	}
	isOpen := func(entry fs.FileInfo) bool { return entry.Mode()&0o077 != 0 }
	wasOpened := slices.ContainsFunc(entries, func(entry fs.FileInfo) bool { return entry.Name() == databaseName && isOpen(entry) })
	if slices.ContainsFunc(entries, isOpen) && !wasOpened {
		return nil
	}
	if keeper, _ := safepath.KeeperAt(dir); keeper != safepath.Nobody && len(entries) > 0 {
		return nil // What is in it may be anyone's work, so it is refused.
	}
	if err := os.Chmod(dir, 0o700); err != nil && !errors.Is(err, syscall.EROFS) {
		return err
	}
	if entries, err = entriesOf(dir); err != nil {
		return err
	}
	for _, entry := range entries {
		if !safepath.Trusted(ownerOf(entry)) {
			return errors.Join(anotherUsers(filepath.Join(dir, entry.Name()), entry), os.Chmod(dir, mode))
		}
	}
	return nil
}

func entriesOf(dir string) ([]fs.FileInfo, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdir(0)
}
