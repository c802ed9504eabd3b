package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tend/engine/resource"
	"tend/internal/command"
)

// Limits on one module.
const (
	maxFiles     = 100_000
	maxSize      = 256 << 20
	fetchTimeout = 10 * time.Minute
	// maxOutput leaves room for what git writes around each file.
	maxOutput = maxSize + 128*maxFiles
)

// repository is a bare repository that lasts for one fetch.
type repository struct{ dir string }

// git runs with no terminal and no helper that could ask a question.
func (r repository) git(ctx context.Context, stdin string, args ...string) (string, error) {
	result, err := command.Run(ctx, command.Spec{
		Command: resource.Command{Argv: append([]string{"git", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)},
		Stdin:   strings.NewReader(stdin),
		Limit:   maxOutput,
		Env: map[string]string{
			"GIT_DIR": r.dir, "GIT_OBJECT_DIRECTORY": filepath.Join(r.dir, "objects"), "GIT_ALLOW_PROTOCOL": protocols,
			"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never",
		},
	})
	switch {
	case errors.Is(err, command.ErrNoProgram):
		return "", errors.New("it needs the git program, which is not installed")
	case err != nil:
		return "", err
	case result.Cut:
		return "", errTooLarge
	case result.Code != 0:
		return "", fmt.Errorf("git %s: %w", args[0], result.Err())
	}
	return result.Stdout, nil
}

var errTooLarge = fmt.Errorf("a module is limited to %d files and %d MB", maxFiles, maxSize>>20)

// export writes the files of the wanted commit to a new folder, and gives that commit.
func (r repository) export(ctx context.Context, wanted Pin, dir string) (commit string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("git took more than %s", fetchTimeout))
	defer cancel()
	if commit, err = r.fetch(ctx, wanted.URL, cmp.Or(wanted.Commit, wanted.Ref, "HEAD")); err != nil {
		return "", err
	}
	files, err := r.files(ctx, commit)
	if err != nil {
		return "", err
	}
	return commit, writeFiles(dir, files)
}

var commitLike = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

func (r repository) fetch(ctx context.Context, url, revision string) (commit string, err error) {
	if _, err := r.git(ctx, "", "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	_, err = r.git(ctx, "", "fetch", "--quiet", "--no-tags", "--depth=1", "--", url, revision)
	// A plain web server cannot cut the history short.
	if err != nil && strings.Contains(err.Error(), "shallow") {
		_, err = r.git(ctx, "", "fetch", "--quiet", "--no-tags", "--", url, revision)
	}
	if err == nil {
		return r.commitOf(ctx, "FETCH_HEAD")
	}
	if !commitLike.MatchString(revision) {
		return "", err
	}
	// Not every server gives out a commit by its id, and none by a part of it.
	if _, err := r.git(ctx, "", "fetch", "--quiet", "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return "", err
	}
	if commit, err = r.commitOf(ctx, revision); err != nil {
		return "", fmt.Errorf("the repository has no commit %s", revision)
	}
	return commit, nil
}

func (r repository) commitOf(ctx context.Context, revision string) (string, error) {
	out, err := r.git(ctx, "", "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	return strings.TrimSpace(out), err
}

// file is a file or link of a commit.
type file struct {
	path, mode, content string
	size                int
}

// files reads a commit's objects rather than check it out, so that no filter, hook or setting changes them.
func (r repository) files(ctx context.Context, commit string) ([]file, error) {
	listing, err := r.git(ctx, "", "ls-tree", "-r", "-z", "--long", commit)
	if err != nil {
		return nil, err
	}
	var files []file
	var objects strings.Builder
	total := 0
	for entry := range strings.SplitSeq(listing, "\x00") {
		// Each is MODE TYPE OBJECT SIZE, a tab and a path. A submodule is no blob.
		header, path, _ := strings.Cut(entry, "\t")
		if parts := strings.Fields(header); len(parts) == 4 && parts[1] == "blob" {
			size, err := strconv.Atoi(parts[3])
			if total += size; err != nil || total > maxSize || len(files) == maxFiles {
				return nil, errTooLarge
			}
			files = append(files, file{path: path, mode: parts[0], size: size})
			objects.WriteString(parts[2] + "\n")
		}
	}
	batch, err := r.git(ctx, objects.String(), "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	for i := range files {
		f := &files[i]
		if _, batch, _ = strings.Cut(batch, "\n"); len(batch) <= f.size {
			return nil, fmt.Errorf("git gave only part of %q", f.path)
		}
		f.content, batch = batch[:f.size], batch[f.size+1:]
	}
	return files, nil
}

func writeFiles(dir string, files []file) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		if err := f.write(root); err != nil {
			return err
		}
	}
	return nil
}

func (f file) write(root *os.Root) error {
	const linkMode, executableMode = "120000", "100755"
	if !fs.ValidPath(f.path) || slices.Contains(strings.Split(strings.ToLower(f.path), "/"), ".git") {
		return fmt.Errorf("a module cannot have a file named %q", f.path)
	}
	if err := root.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	switch f.mode {
	case linkMode:
		return root.Symlink(f.content, f.path)
	case executableMode:
		return root.WriteFile(f.path, []byte(f.content), 0o755)
	}
	return root.WriteFile(f.path, []byte(f.content), 0o644)
}
