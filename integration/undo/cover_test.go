package undo

import (
	"path"
	"slices"
)

// grip is how much of what is at a path a resource may change. Each allows all that the one before does.
type grip int

const (
	_ grip = iota
	// making lets it make a missing folder, on the way to its own path.
	making
	// adjusting lets it change the owner and the mode.
	adjusting
	// editing lets it change some lines.
	editing
	replacing
)

// cover is what the manual lets a resource change.
type cover map[string]grip

func (c cover) add(at string, g grip) { c[at] = max(c[at], g) }

// coverOf tells what a declaration may change, once links have led it to home. known has the paths that exist, or have.
func (m *model) coverOf(d declaration, home string, program []declaration, known []string) cover {
	c := cover{}
	for _, up := range above(home) {
		c.add(up, making)
	}
	found := m.host[home].form
	if base := m.base[home].form; base != absent && base != found {
		found = absent // An undo may yet put the other back.
	}
	switch {
	case d.isEdit():
		c.add(home, editing)
	case d.isAbsent():
		c.add(home, replacing)
	case d.kind == "dir" && found == folder, d.kind == "file" && found == file && !d.has("content"):
		c.add(home, adjusting)
	default:
		c.add(home, replacing)
	}
	for name := range m.release(d) {
		c.add(path.Join(home, name), replacing)
		if d.kind == "archive" {
			c.add(m.host.resolve(path.Join(home, name), false), replacing)
		}
	}
	for _, at := range known {
		isManaged := slices.ContainsFunc(program, func(other declaration) bool { return other.path() == at && other.kind != "archive" })
		switch {
		case !isBeneath(at, home) || isManaged:
		case d.has("purge"), d.has("recurse") && d.isAbsent():
			c.add(at, replacing)
		case d.has("recurse"):
			c.add(at, adjusting)
		}
	}
	return c
}

// release gives what a declaration's source holds now.
func (m *model) release(d declaration) tree {
	if d.fields["source"] == latest {
		return releases[m.latest]
	}
	return releases[d.fields["source"]]
}

// homesOf lists where a declaration's path leads in any of some trees.
func homesOf(d declaration, trees ...tree) (homes []string) {
	for _, t := range trees {
		if home := t.resolve(d.path(), d.isEdit() || d.kind == "archive"); !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	return homes
}
