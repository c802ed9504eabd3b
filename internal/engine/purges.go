package engine

import (
	"path"
	"slices"

	"tend/resource"
)

// purges knows which folders are purged, by their declared and their real names.
type purges struct {
	purgers map[string]resource.ID
	// linked has the members whose paths lead through a symbolic link.
	linked   map[*member]struct{}
	mayPurge bool
}

func newPurges() purges {
	return purges{purgers: map[string]resource.ID{}, linked: map[*member]struct{}{}}
}

// paths lists a member's paths under all the names that are known.
func (m *member) paths() []string { return append(m.Spec.Paths(), m.realPaths()...) }

func (m *member) isPurger() bool { return m.isResource() && m.Spec.Relations.Purges }

func (p *purges) addPurger(m *member) {
	if m.isPurger() {
		for _, at := range m.paths() {
			p.purgers[at] = m.id
		}
	}
}

func (p *purges) dropPurger(m *member) {
	if m.isPurger() {
		for _, at := range m.paths() {
			if p.purgers[at] == m.id {
				delete(p.purgers, at)
			}
		}
	}
}

// recallPaths takes a member's real paths from its record, since departures are judged before anything runs.
func (e *Engine) recallPaths(m *member) {
	for _, at := range e.config.Store.Get(m.id).Paths {
		if !slices.Contains(m.Spec.Paths(), at) {
			m.discover(m.found(), append(m.realPaths(), at))
			e.linked[m] = struct{}{}
		}
	}
}

// locate notes where a run found a member's paths to be.
func (e *Engine) locate(m *member, realPaths []string) {
	m.located = true
	moved := !slices.Equal(m.realPaths(), realPaths)
	if moved {
		e.dropPurger(m)
		m.discover(m.found(), realPaths)
		e.linked[m] = struct{}{}
		e.addPurger(m)
		e.recordIntent(m)
	}
	switch {
	case m.isPurger() && moved:
		for other := range e.members.All() {
			if other.duty == enforce && other.Spec.Known() {
				e.recordIntent(other)
			}
		}
	case m.isPurger():
		for other := range e.linked {
			e.recordIntent(other)
		}
	}
}

// isPurgeable reports whether a purge would delete what a member manages, if it left the program.
func (p *purges) isPurgeable(m *member) bool {
	return m.Purgeable || len(p.linked) > 0 && p.anyPurged(m.paths())
}

func (p *purges) anyPurged(paths []string) bool {
	return slices.ContainsFunc(paths, func(at string) bool { return len(p.purgersAbove(at)) > 0 })
}

func (p *purges) purgersAbove(at string) []resource.ID {
	var found []resource.ID
	for len(p.purgers) > 0 && at != path.Dir(at) {
		at = path.Dir(at)
		if id, purges := p.purgers[at]; purges {
			found = append(found, id)
		}
	}
	return found
}

func (e *Engine) setMayPurge(may bool) {
	if may && !e.mayPurge {
		for _, id := range e.purgers {
			e.scheduler.Recheck(id)
		}
	}
	e.mayPurge = may
}
