package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/base/style"
	"tend/internal/model/schema"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/internal/plugin/wire"
	"tend/resource"
)

// mostParts limits a plugin's kinds and files, and a kind's fields and outputs.
const mostParts = 1000

// kind is what the specs of one kind share.
type kind struct {
	*schema.Kind
	plugin   *Plugin
	declared wire.Kind
	defaults value.Value
}

// describe derives the kinds from the manifest, which nobody may have vetted.
func (p *Plugin) describe(known *schema.Set) error {
	m := p.manifest
	switch {
	case m.Protocol != wire.Protocol:
		return otherProtocol(m.Protocol)
	case len(m.Kinds) == 0:
		return errors.New("it has no kinds")
	case len(m.Kinds) > mostParts || len(m.Files) > mostParts:
		return fmt.Errorf("a plugin is limited to %d kinds, and as many files", mostParts)
	}
	for _, name := range m.Files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the file %q is not beneath the plugin's folder", name)
		}
	}
	p.byName = map[string]*kind{}
	for _, declared := range m.Kinds {
		k := &kind{plugin: p, declared: declared}
		if err := k.describe(known); err != nil {
			return fmt.Errorf("kind %q: %w", declared.Name, err)
		}
		p.Kinds, p.byName[k.Name] = append(p.Kinds, k.Kind), k
	}
	return nil
}

func otherProtocol(version int) error {
	return fmt.Errorf(`its "protocol" is %d, and this tend speaks %d`, version, wire.Protocol)
}

func (k *kind) checkName(known *schema.Set) error {
	name := k.declared.Name
	if err := schema.CheckKindName(name); err != nil {
		return err
	}
	switch other := known.Kind(name); {
	case other != nil && other.IsPlugged():
		return fmt.Errorf("another plugin, %s, has a kind of that name", filepath.Base(other.Plugin.Path))
	case other != nil:
		return errors.New("a built-in kind has that name")
	case k.plugin.byName[name] != nil:
		return errors.New("it is there twice")
	}
	return nil
}

func (k *kind) describe(known *schema.Set) (err error) {
	const year = 365 * 24 * 60 * 60
	d := &k.declared
	if err := k.checkName(known); err != nil {
		return err
	}
	if d.Poll != 0 && d.Poll < 0.01 || d.Timeout < 0 || max(d.Poll, d.Timeout) > year {
		return errors.New("poll and timeout are in seconds, from 0.01 to a year")
	}
	k.Kind = &schema.Kind{
		Kind:     resource.Kind{Name: d.Name, Doc: style.Harmless(d.Doc), Example: style.Harmless(d.Example), New: k.newSpec, Refreshable: d.Refresh, Monitor: d.Monitor},
		Undoable: d.Undo, Withdrawable: d.Undo, Collectable: d.Collect,
	}
	d.Identity.Name = cmp.Or(d.Identity.Name, "name")
	if k.Identity, _, err = describeField(d.Identity); err != nil {
		return fmt.Errorf("identity: %w", err)
	} else if k.Identity.Type != types.Str || d.Identity.Source {
		return errors.New("identity: it is a str, and no source")
	}
	// The rest belong to exports, collectors and policies.
	taken := append(strings.Fields("tagged labels allow grace forever body kind name exported exporter secrets"), k.Identity.Name)
	for _, field := range d.Fields {
		if known.IsCommon(field.Name) || slices.Contains(taken, field.Name) {
			return fmt.Errorf("field %q: that name is taken", field.Name)
		}
	}
	if k.Struct, k.defaults, err = describeFields("field", d.Fields); err == nil && len(d.Outputs) > 0 {
		k.OutputFields, _, err = describeFields("output", d.Outputs)
	}
	return err
}

func describeFields(sort string, declared []wire.Field) (_ *schema.Struct, defaults value.Value, _ error) {
	if len(declared) > mostParts {
		return nil, defaults, fmt.Errorf("a kind is limited to %d %ss", mostParts, sort)
	}
	described := &schema.Struct{}
	var presets []value.Entry
	for _, d := range declared {
		field, preset, err := describeField(d)
		if err == nil && described.Field(d.Name) != nil {
			err = errors.New("it is there twice")
		}
		if err != nil {
			return nil, defaults, fmt.Errorf("%s %q: %w", sort, d.Name, err)
		}
		described.Fields, presets = append(described.Fields, field), append(presets, value.Field(d.Name, preset))
	}
	return described, value.Record(presets...), nil
}

func describeField(d wire.Field) (field *schema.Field, preset value.Value, err error) {
	if !schema.IsWord(d.Name) {
		return nil, preset, schema.ErrNotWord
	}
	field = &schema.Field{Name: d.Name, Key: value.Str(d.Name), Doc: style.Harmless(d.Doc), Required: d.Required, Enum: d.Enum, Path: d.Path, Source: d.Source}
	if field.Type, err = schema.ParseType(cmp.Or(d.Type, "str")); err != nil {
		return nil, preset, err
	}
	if err := checkOptions(d, field.Type); err != nil {
		return nil, preset, err
	}
	if len(d.Default) > 0 {
		if preset, err = wire.Decode(d.Default, field.Type); err == nil {
			preset, err = field.Fit(preset)
		}
		if err != nil {
			return nil, preset, fmt.Errorf("its default %w", err)
		}
		field.Default = preset.String()
	}
	return field, preset, nil
}

func checkOptions(d wire.Field, t *types.Type) error {
	switch {
	case d.Required && len(d.Default) > 0:
		return errors.New("it cannot both be required and have a default")
	case d.Source && t != types.Str:
		return errors.New("a source is a str")
	case (d.Path || d.Enum != nil || d.Claims != nil) && !strings.Contains(schema.SpellType(t), "str"):
		return errors.New("path, enum and claims are for strings")
	case slices.ContainsFunc(d.Enum, func(word string) bool { return style.Harmless(word) != word }):
		return errors.New("its enum has a control character")
	}
	for _, claim := range d.Claims {
		verb, class, _ := strings.Cut(claim, " ")
		if wire.Claims(&resource.Relations{})[verb] == nil || !schema.IsWord(class) {
			return fmt.Errorf(`the claim %q is not owns, edits, makes, needs or follows and a class, as in "owns path"`, claim)
		}
		if (resource.Claim{Class: class}).IsPath() && !d.Path && !d.Source {
			return fmt.Errorf(`the claim %q needs "path": true`, claim)
		}
	}
	return nil
}
