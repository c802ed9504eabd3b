package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"tend/internal/model/value"
	"tend/internal/plugin/wire"
	"tend/resource"
)

const inventoryTimeout = 5 * time.Minute

// Found is something that exists on the host.
type Found struct {
	resource.ID
	// Fields is a record, without those that have their defaults.
	Fields value.Value
}

// Lists reports whether the plugin has a kind of that name, with an inventory.
func (p *Plugin) Lists(kind string) bool {
	k := p.byName[kind]
	return k != nil && k.declared.Inventory
}

// Inventory lists, in order, what exists of a kind that the plugin Lists. within means what the kind says it does.
func (p *Plugin) Inventory(ctx context.Context, kind, within string) ([]Found, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, inventoryTimeout, fmt.Errorf("timed out after %s", inventoryTimeout))
	defer cancel()
	answer, err := p.call(ctx, wire.Request{Op: wire.Inventory, Kind: kind, Within: within, DryRun: true}, nil, p.host.log)
	if err != nil {
		return nil, err
	}
	k, all := p.byName[kind], make([]Found, len(answer.Resources))
	for i, listed := range answer.Resources {
		if all[i], err = k.found(listed); err != nil {
			return nil, p.errorf("in its inventory, %s: %v", resource.ID{Kind: kind, Name: listed.Name}, err)
		}
	}
	slices.SortStableFunc(all, func(a, b Found) int { return a.Compare(b.ID) })
	return all, nil
}

func (k *kind) found(listed wire.Found) (Found, error) {
	name, err := k.Canonical(listed.Name)
	if err != nil {
		return Found{}, err
	}
	fields, err := fit(listed.Fields, k.Struct)
	entries := slices.DeleteFunc(slices.Clone(fields.Entries()), func(e value.Entry) bool {
		preset, _ := k.defaults.Get(e.Key)
		return e.Value.IsNull() || value.Compare(preset, e.Value) == 0
	})
	return Found{resource.ID{Kind: k.Name, Name: name}, value.Record(entries...)}, err
}

// Source gives the statement that declares it, on one line.
func (f Found) Source() string {
	return f.Kind + " " + quote(f.Name) + " " + literal(f.Fields) + "\n"
}

func literal(v value.Value) string {
	var parts []string
	for _, item := range v.Items() {
		parts = append(parts, literal(item))
	}
	for _, entry := range v.Entries() {
		if v.Kind() == value.MapKind {
			parts = append(parts, literal(entry.Key)+": "+literal(entry.Value))
		} else if !entry.Value.IsNull() {
			parts = append(parts, entry.Key.Str()+" = "+literal(entry.Value))
		}
	}
	switch v.Kind() {
	case value.StrKind:
		return quote(v.Str())
	case value.ListKind:
		return "[" + strings.Join(parts, ", ") + "]"
	case value.MapKind, value.RecordKind:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return v.String()
}

func quote(text string) string {
	var out strings.Builder
	for _, r := range strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", `\${`, "\n", `\n`, "\t", `\t`).Replace(text) {
		if unicode.IsPrint(r) || r > 0xffff {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return `"` + out.String() + `"`
}
