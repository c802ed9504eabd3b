// Package inventory selects nodes by their facts and labels.
package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/base/release"
	"tend/internal/host/facts"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// mostValues keeps a host with thousands of addresses from filling the store.
const mostValues = 64

const releaseFact = "tend.version"

// Facts are by dotted name. Each item of a list adds a value under the list's own name.
type Facts map[string][]string

// Add takes in a value and all that it holds. Null adds nothing.
func (f Facts) Add(name string, v value.Value) {
	if text, scalar := v.Text(); scalar && !v.IsNull() {
		f[name] = append(f[name], text)
	}
	for _, item := range v.Items() {
		f.Add(name, item)
	}
	for _, entry := range v.Entries() {
		key, _ := entry.Key.Text()
		f.Add(strings.TrimPrefix(name+"."+key, "."), entry.Value)
	}
}

// Only gives the facts at and under some names.
func (f Facts) Only(names []string) Facts {
	chosen := Facts{}
	for name, values := range f {
		if slices.ContainsFunc(names, func(wanted string) bool { return isUnder(name, wanted) }) {
			chosen[name] = values
		}
	}
	return chosen
}

func isUnder(name, parent string) bool {
	rest, ok := strings.CutPrefix(name, parent)
	return ok && (rest == "" || rest[0] == '.')
}

// Posted gathers the facts that a node keeps in the store: its release, and those of `host` that are built in. One that cannot be read is left out.
func Posted() Facts {
	posted := Facts{releaseFact: {release.Version()}}
	for _, fact := range facts.Host() {
		if v, err := fact.Read(); err == nil {
			posted.Add(fact.Name, v)
		}
	}
	for name, values := range posted {
		posted[name] = values[:min(len(values), mostValues)]
	}
	return posted
}

// Origin says where a voter finds a fact.
type Origin int

// The origins, the cheapest first.
const (
	// Record is for what the cluster itself knows of a node.
	Record Origin = iota
	Store
	// Node is for the facts that only their node can tell.
	Node
)

// Name is a fact's.
type Name struct {
	// Text is as in Facts, and Given as it was asked for.
	Text, Given string
	Origin      Origin
}

// ParseName refuses a name that no node can have, since a misspelt one would match nothing in silence.
func ParseName(given string) (Name, error) {
	name := Name{Text: strings.TrimPrefix(given, "host."), Given: given}
	if name.Text == "memory.total" {
		name.Text = "memory"
	}
	open := map[string]Origin{"labels": Record, "facts": Node, "net": Node, "ec2": Node}
	known := []string{"name", "role", "environment", "standing", "revision"}
	root, _, _ := strings.Cut(name.Text, ".")
	if origin, ok := open[root]; ok || slices.Contains(known, name.Text) {
		name.Origin = origin
		return name, nil
	}
	known = append(known, releaseFact)
	for _, fact := range facts.Host() {
		known = append(known, fact.Name)
		for _, field := range fact.Type.Fields {
			known = append(known, fact.Name+"."+field.Name)
		}
	}
	if name.Origin = Store; slices.Contains(known, name.Text) {
		return name, nil
	}
	hint := diag.DidYouMean(name.Text, known)
	if hint == "" {
		hint = "a label is labels.KEY, and tend facts shows the rest"
	}
	return name, errors.New(diag.Diagnostic{Message: fmt.Sprintf("there is no fact %.64q", given), Hint: hint}.String())
}

// Show gives the facts at and under some names as texts, under the names that were given.
func (f Facts) Show(names []Name) map[string]string {
	shown := map[string]string{}
	for _, name := range names {
		for found, values := range f {
			if isUnder(found, name.Text) {
				shown[name.Given+found[len(name.Text):]] = strings.Join(values, ",")
			}
		}
	}
	return shown
}
