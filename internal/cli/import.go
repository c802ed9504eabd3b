package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"tend/internal/puppet"
	"tend/internal/report"
	"tend/internal/sourcefiles"
	"tend/internal/style"
)

const largestCatalog = 256 << 20

type importCommands struct {
	Import struct {
		Puppet importPuppetCommand `cmd:"" help:"Print a compiled Puppet catalog as a program, and list what it could not translate."`
	} `cmd:"" group:"Author" help:"Translate another tool's configuration into a program."`
}

type importPuppetCommand struct {
	Catalog  string `arg:"" help:"A catalog in JSON, or - for standard input."`
	Modules  string `default:"/etc/puppet/code/modules" placeholder:"DIR" help:"Where the program finds the files of puppet:///modules/: a folder on the node, or one relative to the program. Default: ${default}."`
	Parallel bool   `help:"Keep only the relationships, and not the order in which Puppet runs unrelated resources."`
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
	result, err := puppet.Import(a.ctx, input, puppet.Options{Kinds: a.kinds, Modules: c.Modules, Parallel: c.Parallel})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	document := struct {
		Version int `json:"version"`
		*puppet.Result
	}{report.Version, result}
	if err := printResult(a, document, func(style.Style) string { return result.Source }); err != nil {
		return err
	}
	_, err = io.WriteString(a.stderr, importNotes(result, style.For(a.stderr)))
	return err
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

func importNotes(result *puppet.Result, s style.Style) string {
	var out strings.Builder
	for _, note := range result.Notes {
		label, place := "note:", ""
		if note.Untranslated {
			label = s.Bad("not translated:")
		}
		if note.Place != "" {
			place = " (" + note.Place + ")"
		}
		fmt.Fprintf(&out, "%s %s%s: %s\n", label, note.Resource, place, note.Message)
	}
	fmt.Fprintf(&out, "%d translated, %d not translated\n", result.Translated, result.Untranslated)
	return out.String()
}
