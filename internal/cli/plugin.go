package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/host/durable"
	"tend/internal/lang"
	"tend/internal/observe/logging"
	"tend/internal/plugin"
	"tend/internal/plugin/proof"
	"tend/internal/plugin/wire"
	"tend/resource"
)

type pluginCommand struct {
	Schema    pluginSchemaCommand    `cmd:"" help:"Ask a plugin for its schema, and write that to the manifest beside it."`
	Test      pluginTestCommand      `cmd:"" help:"Run the conformance suite on a plugin. It applies its cases for real."`
	Inventory pluginInventoryCommand `cmd:"" help:"List what a plugin finds on this host, as tend source. Changes nothing."`
}

type pluginSchemaCommand struct {
	Executable string `arg:"" help:"The plugin."`
	Check      bool   `help:"Write nothing, and fail if the manifest is out of date."`
}

func (c *pluginSchemaCommand) Run(a *app) error {
	path, err := filepath.Abs(c.Executable)
	if err != nil {
		return err
	}
	manifest, kinds, err := plugin.Interview(a.ctx, path, a.kinds)
	if err != nil {
		return err
	}
	file := c.Executable + plugin.ManifestSuffix
	present, _ := os.ReadFile(file) // What cannot be read is out of date.
	stale, verb := !bytes.Equal(present, manifest), "is up to date"
	if stale && c.Check {
		return fmt.Errorf("%s is out of date; to rewrite it, run: tend plugin schema %s", file, c.Executable)
	} else if stale {
		if err := durable.Write(path+plugin.ManifestSuffix, manifest, 0o644); err != nil {
			return err
		}
		verb = "is written"
	}
	result := struct {
		versioned
		Manifest string   `json:"manifest"`
		Kinds    []string `json:"kinds"`
		Changed  bool     `json:"changed"`
	}{thisVersion(), file, kinds, stale}
	return printResult(a, result, func(style.Style) string { return fmt.Sprintf("%s %s: %s\n", file, verb, strings.Join(kinds, ", ")) })
}

type pluginTestCommand struct {
	Executable string        `arg:"" help:"The plugin."`
	Cases      string        `placeholder:"FILE" help:"The cases. Default: the plugin's name with .test.toml."`
	Wait       time.Duration `default:"5s" help:"How long to wait for the event that a drift should cause."`
	Timeout    time.Duration `default:"1m" help:"The longest that one test may take."`
}

func (c *pluginTestCommand) Run(a *app) error {
	path, err := filepath.Abs(c.Executable)
	if err != nil {
		return err
	}
	result, err := proof.Run(a.ctx, proof.Options{
		Executable: path, Cases: cmp.Or(c.Cases, c.Executable+proof.CasesSuffix), Known: a.kinds, Patience: c.Wait, Timeout: c.Timeout,
	})
	if err != nil {
		return err
	}
	if err := printResult(a, result, result.Text); err != nil || result.Summary.Failed == 0 {
		return err
	}
	return exitFailed
}

type pluginInventoryCommand struct {
	Executable string `arg:"" help:"The plugin."`
	Kind       string `arg:"" optional:"" help:"List only this kind."`
	Within     string `placeholder:"WHERE" help:"Where to look, such as a folder. The kind's doc says what it takes."`
}

func (c *pluginInventoryCommand) Run(a *app) error {
	all, err := c.find(a)
	if err != nil {
		return err
	}
	type listed struct {
		resource.ID
		Fields json.RawMessage `json:"fields"`
	}
	result := struct {
		versioned
		Resources []listed `json:"resources"`
	}{thisVersion(), make([]listed, len(all))}
	var source []byte
	for i, found := range all {
		source, result.Resources[i].ID = append(source, found.Source()...), found.ID
		if result.Resources[i].Fields, err = wire.Encode(found.Fields); err != nil {
			return err
		}
	}
	source, faults := lang.Format("inventory", source)
	if len(faults) > 0 {
		return faults
	}
	return printResult(a, result, func(style.Style) string { return string(source) })
}

func (c *pluginInventoryCommand) find(a *app) (all []plugin.Found, err error) {
	path, err := filepath.Abs(c.Executable)
	if err != nil {
		return nil, err
	}
	host := plugin.NewHost(logging.Text(a.stderr, style.For(a.stderr), slog.LevelInfo))
	defer host.Close()
	p, err := host.Load(path, plugin.Disk{}, a.kinds)
	if err != nil {
		return nil, err
	}
	asked := false
	for _, kind := range p.Kinds {
		if p.Lists(kind.Name) && (c.Kind == "" || c.Kind == kind.Name) {
			found, err := p.Inventory(a.ctx, kind.Name, c.Within)
			if err != nil {
				return nil, err
			}
			all, asked = append(all, found...), true
		}
	}
	if !asked {
		return nil, fmt.Errorf("%s has no %s with an inventory", c.Executable, strings.TrimSpace("kind "+c.Kind))
	}
	return all, nil
}
