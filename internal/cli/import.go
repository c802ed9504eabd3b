package cli

import (
	"fmt"
	"io"
	"os"

	"tend/internal/base/style"
	"tend/internal/cli/puppet"
	"tend/internal/cli/show"
	"tend/internal/host/sourcefiles"
)

const largestCatalog = 256 << 20

type importCommand struct {
	Puppet importPuppetCommand `cmd:"" help:"Print a compiled Puppet catalog as a program, and list what it could not translate."`
}

type importPuppetCommand struct {
	Catalog   string `arg:"" help:"A catalog in JSON, or - for standard input."`
	Modules   string `default:"/etc/puppet/code/modules" placeholder:"DIR" help:"Where the program finds the files of puppet:///modules/: a folder on the node, or one relative to the program. Default: ${default}."`
	Unordered bool   `help:"Keep only the relationships, and not the order in which Puppet runs unrelated resources."`

	DetailedExitcode bool `help:"Exit with 2 if any resource was not translated."`
}

func (c *importPuppetCommand) Run(a *app) error {
	name := style.Printable(c.Catalog)
	if c.Catalog == stdinPath {
		name = stdinName
	}
	input, err := c.read(a)
	if err != nil {
		return sourcefiles.Unreadable(name, err)
	}
	if len(input) > largestCatalog {
		return fmt.Errorf("%s: a catalog is limited to %d MB", name, largestCatalog>>20)
	}
	result, err := puppet.Import(a.ctx, input, puppet.Options{Kinds: a.kinds, Modules: c.Modules, Unordered: c.Unordered})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	document := struct {
		versioned
		*puppet.Result
	}{thisVersion(), result}
	if err := printResult(a, document, func(style.Style) string { return result.Source }); err != nil {
		return err
	}
	if _, err := io.WriteString(a.stderr, show.ImportNotes(result, style.For(a.stderr))); err != nil {
		return err
	}
	return statusFor(false, c.DetailedExitcode && result.Untranslated > 0)
}

func (c *importPuppetCommand) read(a *app) ([]byte, error) {
	input := a.stdin
	if c.Catalog != stdinPath {
		file, err := os.Open(c.Catalog)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	return io.ReadAll(io.LimitReader(input, largestCatalog+1))
}
