package puppet

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

func (d *draft) directory(at string) {
	d.ignore("content", "validate_cmd", "show_diff")
	d.declare("dir", at)
	d.ownership()
	d.setMode(true)
	recurse, hasMetadata := d.recurse(), d.hasAny("owner", "group", "mode")
	if recurse == "" {
		d.ignore("source", "purge", "recurselimit", "ignore", "sourceselect")
		return
	}
	if d.has("source") {
		d.setSource()
	}
	switch {
	case recurse == "remote" && hasMetadata:
		d.unsupported("recurse")
	case hasMetadata:
		d.set("recurse", boolean(true))
		if bits, err := strconv.ParseUint(d.mode(false), 8, 12); err == nil && bits&0o111 != 0 {
			d.note("mode makes no file beneath executable that is not so already")
		}
	}
	if d.flag("purge") && recurse == "true" {
		d.set("purge", boolean(true))
		if !d.flag("force") {
			d.note("purge also removes the unmanaged directories, which Puppet only empties without force")
		}
	}
}

// spareUnclaimed keeps a directory from purging, or giving its mode to, what Puppet manages there and the program does not.
func (m *model) spareUnclaimed() {
	for _, n := range m.nodes {
		for _, at := range n.unclaimedPaths() {
			dir := m.above("file", at)
			for dir != nil && dir.role != translated {
				dir = m.above("file", dir.name())
			}
			if dir != nil && dir.id.Kind == "dir" {
				dir.holdBack("purge", n)
				dir.holdBack("recurse", n)
			}
		}
	}
}

// unclaimedPaths gives what may be the paths that a resource manages, if no resource of the program does.
func (n *node) unclaimedPaths() []string {
	switch {
	case n.role == container || n.is("exec") || n.plain("ensure") == "absent":
	case n.isFile() && (n.role == untranslated || n.id.Kind == "exec"):
		return []string{n.name()}
	case n.role == untranslated:
		return []string{n.name(), n.plain("path"), n.plain("target")}
	}
	return nil
}

func (n *node) holdBack(name string, spared *node) {
	if _, isSet := n.field(name); isSet {
		n.fields = n.without(name)
		n.notes = slices.DeleteFunc(n.notes, func(note string) bool { return strings.HasPrefix(note, name) })
		n.notes = append(n.notes, fmt.Sprintf("%s is left out, as it would reach %s, which is not a file of the program", name, spared))
	}
}

// above gives the resource of a type that manages the nearest folder above a path.
func (m *model) above(puppetType, at string) *node {
	for at = path.Clean(at); path.IsAbs(at) && at != "/"; {
		at = path.Dir(at)
		if n := m.find(puppetType, at); n != nil {
			return n
		}
	}
	return nil
}
