package install

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
)

// RevisionAt gives the ID of the program in a folder, or "" if there is none.
func RevisionAt(dir string) deploy.RevisionID {
	r, err := revision.Pack(dir)
	if err != nil {
		return ""
	}
	defer r.Close()
	return r.ID()
}

// ReplaceFolder has fill make a new folder, and puts that in place in one step where the filesystem can.
func ReplaceFolder(dir string, fill func(dir string) error) error {
	next := dir + ".next"
	if err := os.RemoveAll(next); err != nil {
		return err
	}
	defer os.RemoveAll(next)
	if err := fill(next); err != nil {
		return err
	}
	if unix.Renameat2(unix.AT_FDCWD, next, unix.AT_FDCWD, dir, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(dir), os.Rename(next, dir))
}

func copyOver(from, to string) error {
	return ReplaceFolder(to, func(dir string) error { return copyDurably(from, dir) })
}

// copyDurably copies a folder, and waits until it would outlast a crash.
func copyDurably(from, to string) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	folder, err := os.Open(to)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(folder.Fd())), folder.Close())
}
