package foreign

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tend/internal/host/child"
	"tend/internal/host/command"
	"tend/resource"
)

const (
	systemPython = "/usr/bin/python3"
	// sourceLimit is how much of a module or a manifest is read.
	sourceLimit = 4 << 20
)

// execute runs a module to its end, whatever its exit code. It fails if the module cannot start, hangs, floods its output or is killed.
func (v voice) execute(ctx context.Context, spec command.Spec) (command.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdout, stderr := &bounded{name: "output", stop: stop}, &bounded{name: "error", stop: stop}
	process, err := command.Start(ctx, spec, stdout, stderr)
	if err != nil {
		if command.IsMissing(err) {
			err = resource.Missing(err)
		}
		return command.Result{}, resource.Untouched(err)
	}
	result, err := process.Wait()
	result.Stdout, result.Stderr = stdout.kept.String(), stderr.kept.String()
	switch {
	case ctx.Err() != nil:
		err = fmt.Errorf("it was stopped: %w", context.Cause(ctx))
	case err == nil && result.Signal != 0:
		err = errors.New("it was " + result.Status())
	}
	if err != nil {
		err = v.withStderr(err, result.Stderr)
	}
	return result, err
}

// bounded keeps a stream, and stops the module that floods it.
type bounded struct {
	name string
	stop context.CancelCauseFunc
	kept bytes.Buffer
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.kept.Len()+len(p) > child.Limit {
		b.stop(fmt.Errorf("it wrote more than %d MB to standard %s", child.Limit>>20, b.name))
		return len(p), nil
	}
	return b.kept.Write(p)
}

// readSource gives the start of a regular file.
func readSource(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", resource.Missing(fmt.Errorf("%s does not exist", path))
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	if !isFile(path) {
		return "", fmt.Errorf("%s is not a file", path)
	}
	source, err := io.ReadAll(io.LimitReader(file, sourceLimit))
	return string(source), err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isBinary(source string) bool {
	return strings.ContainsFunc(source[:min(len(source), 1024)], func(r rune) bool {
		return r == 0x7f || r < ' ' && !strings.ContainsRune("\a\b\t\n\f\r\x1b", r)
	})
}

// launcher gives the words that run a module's file, which need not be executable if it is a script.
func launcher(path, source, python string) ([]string, error) {
	line, _, _ := strings.Cut(source, "\n")
	line, hasShebang := strings.CutPrefix(line, "#!")
	switch words := strings.Fields(line); {
	case isBinary(source):
		return []string{path}, nil
	case hasShebang && len(words) > 0:
		// By convention that stands for whichever Python there is.
		if words[0] == "/usr/bin/python" {
			words[0] = python
		}
		return append(words, path), nil
	case filepath.Ext(path) == ".py":
		return []string{python, path}, nil
	}
	return nil, fmt.Errorf("%s has no #! line to name its interpreter", path)
}

// defaultPython prefers the system's, for which its packages are installed.
func defaultPython() string {
	if isFile(systemPython) {
		return systemPython
	}
	return "python3"
}
