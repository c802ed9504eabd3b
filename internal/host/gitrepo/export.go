package gitrepo

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tend/internal/host/command"
)

// ErrUnfit matches the error for a tree that can never be exported.
var ErrUnfit = errors.New("the commit is refused")

// Limits bound one export.
type Limits struct {
	Files int
	Size  int64
}

// file is a file or link of a commit.
type file struct {
	path, mode, object string
	size               int64
}

const linkMode, executableMode = "120000", "100755"

// Export writes the files of a commit, or of COMMIT:FOLDER, to a new folder. Its links may lead anywhere.
func (r Repository) Export(ctx context.Context, tree, dir string, limits Limits) error {
	var files []file
	err := r.stream(ctx, nil, []string{"ls-tree", "-r", "-z", "--long", tree}, func(listing *bufio.Reader) (err error) {
		files, err = readListing(listing, limits)
		return err
	})
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var objects strings.Builder
	for _, f := range files {
		objects.WriteString(f.object + "\n")
	}
	return r.stream(ctx, strings.NewReader(objects.String()), []string{"cat-file", "--batch"}, func(batch *bufio.Reader) error {
		for _, f := range files {
			if err := f.write(root, batch); err != nil {
				return err
			}
		}
		return nil
	})
}

// stream passes a command's output to read, and stops the command if that fails.
func (r Repository) stream(ctx context.Context, stdin io.Reader, args []string, read func(*bufio.Reader) error) error {
	spec := r.spec(args)
	spec.Stdin = stdin
	var stderr strings.Builder
	from, to := io.Pipe()
	process, err := command.Start(ctx, spec, to, &stderr)
	if err != nil {
		return outcome(args[0], command.Result{}, err)
	}
	ended := make(chan error, 1)
	go func() {
		result, err := process.Wait()
		result.Stderr = stderr.String()
		err = outcome(args[0], result, err)
		to.CloseWithError(err)
		ended <- err
	}()
	err = read(bufio.NewReaderSize(from, 64<<10))
	from.Close()
	if err != nil {
		process.Stop()
	}
	return cmp.Or(err, <-ended)
}

func readListing(listing *bufio.Reader, limits Limits) (files []file, err error) {
	var total int64
	taken := map[string]bool{}
	for {
		entry, err := listing.ReadSlice(0)
		switch {
		case errors.Is(err, io.EOF):
			return files, checkFolders(files, taken, limits)
		case errors.Is(err, bufio.ErrBufferFull) || len(entry) > maxPath:
			return nil, fmt.Errorf("%w: it has a path that is too long", ErrUnfit)
		case err != nil:
			return nil, err
		}
		// Each is MODE TYPE OBJECT SIZE, a tab and a path. A submodule is no blob.
		header, path, _ := strings.Cut(string(entry[:len(entry)-1]), "\t")
		parts := strings.Fields(header)
		if len(parts) != 4 || parts[1] != "blob" {
			continue
		}
		size, err := strconv.ParseInt(parts[3], 10, 48)
		switch total += size; {
		case err != nil || size < 0 || total > limits.Size || len(files) == limits.Files:
			return nil, fmt.Errorf("%w: it may have %d files and %d MB", ErrUnfit, limits.Files, limits.Size>>20)
		case taken[path] || !isFit(path) || parts[0] == linkMode && (size == 0 || size >= maxPath):
			return nil, fmt.Errorf("%w: it cannot have a file named %q", ErrUnfit, path)
		}
		files, taken[path] = append(files, file{path: path, mode: parts[0], object: parts[2], size: size}), true
	}
}

// The kernel's limits.
const maxPath, maxName = 4096, 255

func isFit(path string) bool {
	return fs.ValidPath(path) && !slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return strings.EqualFold(name, ".git") || len(name) > maxName
	})
}

// checkFolders refuses a tree that was made by hand to write through a link.
func checkFolders(files []file, taken map[string]bool, limits Limits) error {
	folders := map[string]bool{}
	for _, f := range files {
		for dir := filepath.Dir(f.path); dir != "." && !folders[dir]; dir = filepath.Dir(dir) {
			if folders[dir] = true; taken[dir] {
				return fmt.Errorf("%w: %q is both a file and a folder", ErrUnfit, dir)
			} else if len(folders) > limits.Files {
				return fmt.Errorf("%w: it may have %d folders", ErrUnfit, limits.Files)
			}
		}
	}
	return nil
}

// write takes the file from a batch, in which it has a line before it and a newline after.
func (f file) write(root *os.Root, batch *bufio.Reader) error {
	if _, err := batch.ReadSlice('\n'); err != nil {
		return fmt.Errorf("git did not give %q: %w", f.path, err)
	}
	if err := root.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	if err := f.create(root, batch); err != nil {
		return err
	}
	_, err := batch.Discard(1)
	return err
}

func (f file) create(root *os.Root, content io.Reader) error {
	mode := fs.FileMode(0o644)
	switch f.mode {
	case linkMode:
		target := make([]byte, f.size)
		if _, err := io.ReadFull(content, target); err != nil {
			return err
		}
		return root.Symlink(string(target), f.path)
	case executableMode:
		mode = 0o755
	}
	out, err := root.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyN(out, content, f.size)
	return errors.Join(err, out.Close())
}
