package lang

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"tend/internal/host/watch"
	"tend/internal/lang/modules"
	"tend/internal/lang/resolve"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/plugin"
)

const mostPlugins = 200

// plug gives the kinds that a program may use. It reads the manifests of its plugins, and runs nothing. resolved may be partial, or nil.
func (r *Runtime) plug(s *sources, resolved *resolve.Program) (kinds *schema.Set, plugins []*plugin.Plugin, errs diag.List) {
	if kinds = r.kinds; resolved == nil {
		return kinds, nil, nil
	}
	seen := map[string]bool{}
	for _, module := range resolved.Modules {
		for _, stmt := range pluginsOf(module.File) {
			path, err := modules.Join(filepath.Dir(module.Path), stmt.Path.Value.Str())
			if err == nil && seen[path] {
				continue
			}
			if len(seen) == mostPlugins {
				return kinds, plugins, append(errs, diag.Errorf(stmt.Span, "a program is limited to %d plugins", mostPlugins))
			}
			var loaded *plugin.Plugin
			if seen[path] = true; err == nil {
				loaded, err = r.plugins.Load(path, pluginFiles{s}, kinds)
			}
			if err != nil {
				errs = append(errs, diag.Errorf(stmt.Path.Span, "%v", err))
				continue
			}
			kinds, plugins = kinds.With(loaded.Kinds...), append(plugins, loaded)
		}
	}
	return kinds, plugins, errs
}

func pluginsOf(file *syntax.File) (all []*syntax.Plugin) {
	for _, stmt := range file.Body.Stmts {
		if stmt, ok := stmt.(*syntax.Plugin); ok {
			all = append(all, stmt)
		}
	}
	return all
}

// pluginFiles makes a plugin's files sources of the program: confined like them, and watched.
type pluginFiles struct{ *sources }

func (f pluginFiles) Shown(path string) string { return f.shown(path) }

func (f pluginFiles) Admit(path string) error {
	if err := f.admit(path); err != nil {
		return fmt.Errorf("%s: %w", f.shown(path), err)
	}
	f.note(path)
	return nil
}

func (f pluginFiles) Read(path string, limit int64) ([]byte, error) {
	content, err := f.read(path, limit)
	f.busy = f.busy || errors.Is(err, watch.ErrBusy)
	return content, err
}

// withNamedKinds adds the kinds that a policy's plugin statements name. A policy has no files, so it knows only their names.
func withNamedKinds(kinds *schema.Set, name string, policy []byte) (*schema.Set, diag.List) {
	if !bytes.Contains(policy, []byte("plugin")) {
		return kinds, nil
	}
	file, _ := new(syntax.Parser).Parse(name, policy) // Compiling it reports the errors.
	named := map[string]*schema.Kind{}
	for _, stmt := range pluginsOf(file) {
		kind := stmt.Path.Value.Str()
		if !schema.IsWord(kind) {
			return nil, diag.List{diag.Errorf(stmt.Path.Span, "in a policy, plugin takes the name of a kind, and no path")}
		}
		if kinds.Kind(kind) == nil {
			named[kind] = plugin.Named(kind)
		}
	}
	return kinds.With(slices.Collect(maps.Values(named))...), nil
}
