package cli

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/cli/show"
	"tend/internal/lang"
)

type modulesCommand struct {
	Get    modulesGetCommand    `cmd:"" help:"Fetch what tend.lock pins, pin what is new, and drop what is unused."`
	Update modulesUpdateCommand `cmd:"" help:"Pin what each ref names now."`
	List   modulesListCommand   `cmd:"" help:"List what tend.lock pins."`
	Verify modulesVerifyCommand `cmd:"" help:"Check that every import is pinned, and the cache intact."`
}

type modulesFlags struct {
	Path string `arg:"" optional:"" default:"." help:"A .tend file, or a folder with a main.tend. Default: the current folder."`
}

type (
	modulesGetCommand    struct{ modulesFlags }
	modulesListCommand   struct{ modulesFlags }
	modulesVerifyCommand struct{ modulesFlags }
	modulesUpdateCommand struct {
		Args []string `arg:"" optional:"" name:"url-or-path" help:"The modules to update (default: all), and the program (default: the current folder)."`
	}
)

func (c *modulesGetCommand) Run(a *app) error {
	modules, err := lang.FetchModules(a.ctx, c.Path, func(lang.Module) bool { return false })
	if err != nil {
		return err
	}
	return printModules(a, modules)
}

func (c *modulesUpdateCommand) Run(a *app) error {
	var urls, paths []string
	for _, arg := range c.Args {
		if strings.Contains(arg, "://") {
			urls = append(urls, arg)
		} else {
			paths = append(paths, arg)
		}
	}
	if len(paths) > 1 {
		return fmt.Errorf("give one program, not %d; a module is named by its URL", len(paths))
	}
	path := append(paths, ".")[0]
	pinned, err := lang.ListModules(a.ctx, path)
	if err != nil {
		return err
	}
	for _, url := range urls {
		if !slices.ContainsFunc(pinned, func(m lang.Module) bool { return m.Is(url) }) {
			return fmt.Errorf("%s is not pinned; `tend modules list` shows what is", url)
		}
	}
	modules, err := lang.FetchModules(a.ctx, path, func(m lang.Module) bool { return urls == nil || slices.ContainsFunc(urls, m.Is) })
	if err != nil {
		return err
	}
	return printModules(a, modules)
}

func (c *modulesListCommand) Run(a *app) error {
	modules, err := lang.ListModules(a.ctx, c.Path)
	if err != nil {
		return err
	}
	return printModules(a, modules)
}

func (c *modulesVerifyCommand) Run(a *app) error {
	modules, err := lang.ListModules(a.ctx, c.Path)
	if err != nil {
		return err
	}
	intact := !slices.ContainsFunc(modules, func(m lang.Module) bool { return m.Fault != "" })
	if intact {
		if err := lang.VerifyImports(a.ctx, c.Path); err != nil {
			return err
		}
	}
	if err := printModules(a, modules); err != nil || intact {
		return err
	}
	return exitFailed
}

func printModules(a *app, modules []lang.Module) error {
	result := struct {
		versioned
		Modules []lang.Module `json:"modules"`
	}{thisVersion(), modules}
	return printResult(a, result, func(s style.Style) string { return show.Modules(s, modules) })
}
