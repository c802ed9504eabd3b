package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tend/internal/cli/testrun"
	"tend/internal/daemon/program"
	"tend/internal/host/sourcefiles"
)

type testCommand struct {
	Paths []string `arg:"" optional:"" name:"path" default:"." help:"A _test.tend file, or a folder to search for them. Default: the current folder."`
	Match string   `name:"run" placeholder:"REGEX" help:"Run only the tests whose names match."`
}

func (c *testCommand) Run(a *app) error {
	match, err := regexp.Compile(c.Match)
	if err != nil {
		return fmt.Errorf("--run: %w", err)
	}
	files, err := c.files()
	if err != nil {
		return err
	}
	result, err := testrun.Run(a.ctx, a.kinds, files, match)
	switch where := strings.Join(c.Paths, ", "); {
	case err != nil:
		return program.ErrInterrupted
	case len(result.Tests) == 0 && c.Match != "" && len(files) > 0:
		return fmt.Errorf("no test in %s matches %q", where, c.Match)
	case len(result.Tests) == 0:
		return fmt.Errorf(`there are no tests in %s; write test "name" { … } in a file whose name ends in %s`, where, sourcefiles.TestSuffix)
	}
	if err := printResult(a, result, result.Text); err != nil || result.Summary.Failed == 0 {
		return err
	}
	return exitFailed
}

// files takes a program's file to stand for the tests beside it.
func (c *testCommand) files() (files []string, err error) {
	for _, path := range c.Paths {
		if stem, isSource := strings.CutSuffix(path, sourcefiles.Extension); isSource && sourcefiles.Exists(stem+sourcefiles.TestSuffix) {
			path = stem + sourcefiles.TestSuffix
		}
		found, err := sourcefiles.Find(path, sourcefiles.TestSuffix)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return !strings.HasSuffix(file, sourcefiles.TestSuffix) }), nil
}
