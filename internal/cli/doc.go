package cli

import (
	"cmp"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/host/sourcefiles"
	"tend/internal/lang"
	"tend/internal/model/manual"
)

type docCommand struct {
	Name     string `arg:"" optional:"" help:"What to describe, or a program's path, to describe all that it defines. With none, lists all there is."`
	Program  string `placeholder:"PATH" help:"Include what this program defines. Default: the current folder, if it has a main.tend."`
	Category string `enum:",kind,function,component,type" default:"" placeholder:"CATEGORY" help:"Only one of: kind, function, component, type."`
	Markdown bool   `help:"Print Markdown, in full."`
}

func (c *docCommand) Run(a *app) error {
	topics, err := c.topics(a)
	if err != nil {
		return err
	}
	result := struct {
		versioned
		Topics manual.Topics `json:"topics"`
	}{thisVersion(), topics}
	return printResult(a, result, func(s style.Style) string {
		switch {
		case len(topics) == 0:
			return "There is nothing to describe.\n"
		case c.Markdown:
			return topics.Markdown()
		case c.Name != "":
			return topics.Text(s)
		case c.Category == "":
			return topics.Overview().Index(s)
		}
		return topics.Index(s)
	})
}

// topics takes the argument for a name if it can be one, and otherwise for a path.
func (c *docCommand) topics(a *app) (manual.Topics, error) {
	runtime := lang.New(lang.Config{Kinds: a.kinds})
	if !strings.Contains(c.Name, "/") && !strings.HasSuffix(c.Name, sourcefiles.Extension) && c.Name != "." {
		topics, err := c.everything(a, runtime)
		if err != nil || c.Name == "" {
			return topics, err
		}
		if topics, err = topics.Named(c.Name); err == nil || !sourcefiles.Exists(c.Name) {
			return topics, err
		}
	}
	topics, faults := runtime.Describe(a.ctx, c.Name)
	if len(faults) > 0 {
		return nil, faults
	}
	return c.chosen(topics), nil
}

func (c *docCommand) everything(a *app, runtime *lang.Runtime) (manual.Topics, error) {
	topics := slices.Concat(manual.Kinds(a.kinds), runtime.DescribeBuiltins())
	if c.Program == "" && !sourcefiles.Exists(sourcefiles.Entry) {
		return c.chosen(topics), nil
	}
	own, faults := runtime.Describe(a.ctx, cmp.Or(c.Program, sourcefiles.Entry))
	if len(faults) > 0 && c.Program != "" {
		return nil, faults
	}
	// The manual is needed most when the program is broken.
	if len(faults) > 0 {
		a.note("what main.tend defines is left out, since it has errors; see `tend check .`")
	}
	return c.chosen(append(topics, own...)), nil
}

func (c *docCommand) chosen(topics manual.Topics) manual.Topics {
	if c.Category == "" {
		return append(manual.Topics{}, topics...)
	}
	return topics.Of(c.Category)
}
