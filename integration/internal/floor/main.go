// Floor does the benchmarks' work with no engine at all: the least that any tool could cost.
//
//	floor converge ROOT COUNT   write the files that differ, then sync once
//	floor repair ROOT COUNT     restore each file that is written to, durably, until killed
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"tend/integration/internal/workload"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "floor:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: floor converge|repair ROOT COUNT")
	}
	count, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	files := workload.Files{Root: args[1], Count: count}
	if err := converge(files); err != nil || args[0] == "converge" {
		return err
	}
	return repair(files)
}

func isRight(path, content string) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode() != workload.Mode {
		return false
	}
	found, err := os.ReadFile(path)
	return err == nil && string(found) == content
}

func converge(files workload.Files) error {
	wrote := false
	for i := range files.Count {
		if i%workload.PerFolder == 0 {
			if err := os.MkdirAll(filepath.Dir(files.Path(i)), 0o755); err != nil {
				return err
			}
		}
		if !isRight(files.Path(i), files.Content(i)) {
			wrote = true
			if err := replace(files.Path(i), files.Content(i)); err != nil {
				return err
			}
		}
	}
	if !wrote {
		return nil
	}
	root, err := os.Open(files.Root)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(root.Fd())), root.Close())
}

func replace(path, content string) error {
	return errors.Join(os.WriteFile(path+".new", []byte(content), workload.Mode), os.Rename(path+".new", path))
}

// replaceDurably starts from a file with no name, since syncing a named one can sync its folder as well.
func replaceDurably(path, content string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	file, err := os.OpenFile(folder.Name(), os.O_WRONLY|unix.O_TMPFILE, workload.Mode)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(content)
	return errors.Join(err, file.Sync(),
		unix.Linkat(unix.AT_FDCWD, fmt.Sprint("/proc/self/fd/", file.Fd()), unix.AT_FDCWD, path+".new", unix.AT_SYMLINK_FOLLOW),
		os.Rename(path+".new", path), folder.Sync())
}

func repair(files workload.Files) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	contents := make(map[string]string, files.Count)
	for i := range files.Count {
		if contents[files.Path(i)] = files.Content(i); i%workload.PerFolder == 0 {
			if err := watcher.Add(filepath.Dir(files.Path(i))); err != nil {
				return err
			}
		}
	}
	fmt.Println("ready")
	for {
		select {
		case err := <-watcher.Errors:
			return err
		case event := <-watcher.Events:
			if content, managed := contents[event.Name]; !managed || isRight(event.Name, content) {
				continue
			}
			if err := replaceDurably(event.Name, contents[event.Name]); err != nil {
				return err
			}
		}
	}
}
