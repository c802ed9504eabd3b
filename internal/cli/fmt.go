package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"tend/internal/base/style"
	"tend/internal/daemon/program"
	"tend/internal/host/durable"
	"tend/internal/host/sourcefiles"
	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

const (
	stdinPath, stdinName = "-", "<stdin>"
	// largestSource is enough to let the parser state its own limit.
	largestSource = 64<<20 + 1
)

type fmtCommand struct {
	Paths []string `arg:"" optional:"" name:"path" default:"." help:"Files, folders to search for .tend files, or - to format standard input. Default: the current folder."`
	Check bool     `help:"Change nothing: list the files that would change, and exit 1 if there are any."`
	Diff  bool     `help:"Change nothing: show what would change."`
}

type fmtReport struct {
	Version     int             `json:"version"`
	Files       []formattedFile `json:"files"`
	Diagnostics []diag.Flat     `json:"diagnostics"`
}

type formattedFile struct {
	Path string `json:"path"`
	// Changed is set if it was not in the canonical layout.
	Changed bool   `json:"changed"`
	Diff    string `json:"diff,omitempty"`
	// Source is the result for standard input.
	Source string `json:"source,omitempty"`
}

// Run goes on past a file that it cannot format.
func (c *fmtCommand) Run(a *app) error {
	if len(c.Paths) > 1 && slices.Contains(c.Paths, stdinPath) {
		return errors.New("- stands for standard input, and cannot go with other paths")
	}
	result := fmtReport{Version: report.Version, Files: []formattedFile{}}
	paths, faults := c.files()
	for _, path := range paths {
		if a.ctx.Err() != nil {
			return program.ErrInterrupted
		}
		if file, err := c.format(a, path); err != nil {
			faults = append(faults, diagnosticsOf(err)...)
		} else {
			result.Files = append(result.Files, file)
		}
	}
	fmt.Fprint(a.stderr, faults.Render(style.For(a.stderr)))
	result.Diagnostics = faults.Flat()
	if err := printResult(a, result, func(style.Style) string { return c.text(result.Files) }); err != nil {
		return err
	}
	if len(faults) > 0 || c.Check && slices.ContainsFunc(result.Files, func(f formattedFile) bool { return f.Changed }) {
		return exitFailed
	}
	return nil
}

func diagnosticsOf(err error) diag.List {
	if faults, ok := errors.AsType[diag.List](err); ok {
		return faults
	}
	return diag.List{{Message: err.Error()}}
}

func (c *fmtCommand) files() (files []string, faults diag.List) {
	if slices.Contains(c.Paths, stdinPath) {
		return c.Paths, nil
	}
	for _, path := range c.Paths {
		found, err := sourcefiles.Find(path, sourcefiles.Extension)
		if files = append(files, found...); err != nil {
			faults = append(faults, diagnosticsOf(err)...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), faults
}

func (c *fmtCommand) format(a *app, path string) (file formattedFile, err error) {
	var before []byte
	if file.Path = path; path == stdinPath {
		file.Path = stdinName
		before, err = io.ReadAll(io.LimitReader(a.stdin, largestSource))
	} else {
		before, err = sourcefiles.Read(a.ctx, path, largestSource)
	}
	if err != nil {
		return file, sourcefiles.Unreadable(file.Path, err)
	}
	after, faults := lang.Format(file.Path, before)
	if len(faults) > 0 {
		return file, faults
	}
	switch file.Changed = !bytes.Equal(before, after); {
	case c.Diff:
		file.Diff = udiff.Unified(file.Path, file.Path, string(before), string(after))
	case c.Check:
	case path == stdinPath:
		file.Source = string(after)
	case file.Changed:
		err = durable.Rewrite(path, after)
	}
	return file, err
}

func (c *fmtCommand) text(files []formattedFile) string {
	var out strings.Builder
	for _, file := range files {
		switch {
		case c.Diff:
			out.WriteString(file.Diff)
		case c.Paths[0] == stdinPath && !c.Check:
			out.WriteString(file.Source)
		case file.Changed:
			out.WriteString(style.Printable(file.Path) + "\n")
		}
	}
	return out.String()
}
