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
	"strings"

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
			if err := replace(files.Path(i), files.Content(i), false); err != nil {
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

func replace(path, content string, durable bool) error {
	temporary, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, workload.Mode)
	if err != nil {
		return err
	}
	if _, err = temporary.WriteString(content); err == nil && durable {
		err = temporary.Sync()
	}
	if err := errors.Join(err, temporary.Close(), os.Rename(temporary.Name(), path)); err != nil || !durable {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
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
			if strings.HasSuffix(event.Name, ".new") || isRight(event.Name, contents[event.Name]) {
				continue
			}
			if err := replace(event.Name, contents[event.Name], true); err != nil {
				return err
			}
		}
	}
}
