package undo

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/resource"
)

// model is what the manual promises. It knows nothing of how tend keeps its ways back.
type model struct {
	// host is as it was last seen, and base as it would be without tend.
	host, base tree
	// doubts last until no resource covers their path. Then base takes what is there.
	doubts  map[string]doubt
	tenants map[resource.ID]*tenant
	// shared has the paths that several tenants have covered at once.
	shared map[string]bool
	latest string
	// begun is set by the first program, and meddled by anything that may rightly keep an undo from its end.
	begun, meddled bool
	checkpoints    []*checkpoint
	count          *tally
}

// tenant is a resource, from when it is declared until it is undone.
type tenant struct {
	// specs has the present one last.
	specs []declaration
	cover cover
	// homes has where each of its paths has led.
	homes map[string][]string
	// sound is set if its last run ended well, and hasRun if any did.
	sound, hasRun bool
	// isNew is set during its first pass.
	isNew bool
	// drifted is set once an outsider has changed what it covers.
	drifted bool
	// intruded is set once something has come where it found nothing. Its next run removes that as drift.
	intruded bool
}

func (t *tenant) spec() declaration { return t.specs[len(t.specs)-1] }

// pass is what came of tend's going over a program.
type pass struct {
	program  []declaration
	host     tree
	troubles map[resource.ID]string
	starts   bool
}

func newModel(count *tally) *model {
	return &model{host: tree{}, base: tree{}, doubts: map[string]doubt{}, tenants: map[resource.ID]*tenant{}, shared: map[string]bool{}, count: count}
}

func (m *model) holders(at string, least grip) (found []*tenant) {
	for _, t := range m.tenants {
		if t.cover[at] >= least {
			found = append(found, t)
		}
	}
	return found
}

func (m *model) gripOn(at string) (strongest grip) {
	for _, t := range m.tenants {
		strongest = max(strongest, t.cover[at])
	}
	return strongest
}

func (m *model) doubtAll(c cover) {
	for at := range c {
		m.doubts[at] |= ofAll
	}
	m.meddled = true
}

// noteOutsider follows a step that was not tend's.
func (m *model) noteOutsider(act step, host tree) {
	if act.verb == release {
		m.latest = act.path
	}
	for _, c := range m.checkpoints {
		c.spoil(act)
	}
	for _, at := range pathsOf(m.host, host) {
		if m.host[at] != host[at] {
			m.noteDrift(act, at, host[at])
		}
	}
	if m.host = host; m.begun {
		m.meddled = true
		m.count.interferences++
	}
}

func (m *model) noteDrift(act step, at string, now node) {
	was, holders := m.host[at], m.holders(at, making)
	for _, t := range holders {
		t.drifted = true
	}
	if was.form != now.form || now.form == link {
		for _, t := range m.tenants {
			for covered := range t.cover {
				if isBeneath(covered, at) {
					m.doubts[covered] |= ofAll
				}
			}
		}
	}
	switch base, grip := m.base[at], m.gripOn(at); {
	case grip == 0, grip == making && base.form == folder && now.form == folder:
		m.base[at] = now
	case len(holders) == 1 && holders[0].overwrites(at) && now.form != folder && was.form != folder:
		// Its undo puts back what was there before it, whatever has come since.
	case len(holders) == 1 && holders[0].provides(at, m.host) && now.form != folder:
		// Likewise.
	case len(holders) == 1 && holders[0].foundNothing(at, base) && was.form == absent:
		m.base[at], holders[0].intruded = now, true
	case act.verb == chmod:
		m.doubts[at] |= ofRights
	case act.verb == addLine && grip == editing && len(m.holders(at, editing)) == len(holders) && (base.text == "" || strings.HasSuffix(base.text, "\n")) && base.form == file:
		base.text += act.node.text
		m.base[at] = base
		m.doubts[at] |= ofLayout
	case grip == adjusting && base.form == file && now.form == file:
		m.base[at] = now
		m.doubts[at] |= ofRights
	default:
		m.doubts[at] |= ofAll
	}
}

// disorder is what an edit alone may not give back of a file.
func (t *tenant) disorder(base node) doubt {
	d := t.spec()
	reflows := d.fields["format"] == "json" && (d.isAbsent() || base.text == "\n")
	if reflows || len(t.specs) > 1 && slices.ContainsFunc(t.specs, func(d declaration) bool { return d.has("match") || d.isAbsent() || d.has("key") }) {
		return ofLayout
	}
	return 0
}

// provides reports whether a file on the host is from the tenant's source.
func (t *tenant) provides(at string, host tree) bool {
	d := t.spec()
	name, within := strings.CutPrefix(at, d.path()+"/")
	return t.sound && within && !d.isAbsent() && host[at].form == file && releases[d.fields["source"]][name].form == file
}

// foundNothing reports whether the tenant has only ever wanted an absence that was there.
func (t *tenant) foundNothing(at string, base node) bool {
	return len(t.specs) == 1 && t.spec().isAbsent() && t.spec().name == at && base.form == absent
}

// overwrites reports whether the tenant is sure to have saved all that was at a path.
func (t *tenant) overwrites(at string) bool {
	d := t.spec()
	return t.sound && d.name == at && !d.isAbsent() && (d.has("content") || d.has("target") || d.has("url")) && slices.Equal(t.homes[at], []string{at})
}

// notePass follows tend's work, and fails if that has broken a promise.
func (m *model) notePass(p pass) error {
	m.begun = true
	for _, t := range m.tenants {
		t.isNew = false
		m.follow(t, p)
	}
	for _, d := range p.program {
		m.declare(d, p)
	}
	// One that comes never meets one that goes in the same pass.
	m.noteSharing(p.host, func(t *tenant) bool { return t.isNew })
	var left []*tenant
	for id, t := range m.tenants {
		isDeclared := slices.ContainsFunc(p.program, func(d declaration) bool { return d.id() == id })
		if t.sound = p.troubles[id] == ""; t.sound && !isDeclared {
			left = append(left, t)
			delete(m.tenants, id)
		} else if t.sound {
			t.hasRun = true
		}
	}
	m.noteSharing(p.host, func(*tenant) bool { return false })
	for _, t := range left {
		m.leave(t)
	}
	for _, c := range m.checkpoints {
		c.follow(left, m)
	}
	before := m.host
	m.host = p.host
	for _, at := range pathsOf(m.base, m.host, before) {
		if err := m.check(at, before[at]); err != nil {
			return err
		}
	}
	maps.DeleteFunc(m.doubts, func(at string, _ doubt) bool { return m.gripOn(at) == 0 })
	return nil
}

// follow allows for links that have changed on the way to a tenant's paths. An undo goes where they lead now.
func (m *model) follow(t *tenant, p pass) {
	for _, d := range t.specs {
		for _, home := range homesOf(d, m.host, p.host) {
			if !slices.Contains(t.homes[d.path()], home) {
				t.homes[d.path()] = append(t.homes[d.path()], home)
			}
		}
	}
	for _, d := range t.specs {
		if homes := t.homes[d.path()]; len(homes) > 1 {
			for _, home := range homes {
				for at := range m.coverOf(d, home, nil, pathsOf(m.base, m.host, p.host)) {
					t.cover.add(at, replacing)
					m.doubtForGood(at)
				}
			}
			m.doubtAll(t.cover)
		}
	}
}

// known lists the paths at which there may have been something during a pass.
func (m *model) known(p pass) []string {
	paths := pathsOf(m.base, m.host, p.host)
	for _, t := range m.tenants {
		paths = slices.AppendSeq(paths, maps.Keys(t.cover))
	}
	return paths
}

func (m *model) declare(d declaration, p pass) {
	t := m.tenants[d.id()]
	if t == nil {
		t = &tenant{cover: cover{}, homes: map[string][]string{}}
		m.tenants[d.id()] = t
	}
	t.isNew = len(t.specs) == 0
	hasRun := func(other *tenant) bool { return other != t && other.hasRun }
	renewed := len(t.specs) == 0 || t.spec().String() != d.String()
	if renewed {
		t.specs = append(t.specs, d)
	}
	m.follow(t, p)
	for at, g := range m.coverOf(d, t.homes[d.path()][0], p.program, m.known(p)) {
		if (g > t.cover[at] || !t.sound) && !renewed && !p.starts && (d.has("purge") || d.has("recurse")) && !slices.ContainsFunc(m.holders(at, adjusting), hasRun) {
			// What a daemon comes upon is not saved.
			m.doubts[at] |= map[grip]doubt{adjusting: ofRights, replacing: ofAll}[g]
		}
		if t.cover.add(at, g); g == editing {
			m.doubts[at] |= ofTime | ofSetuid | t.disorder(m.base[at])
		}
	}
	if d.has("on_remove") || t.intruded {
		m.doubtAll(t.cover)
	}
}

// check compares one path with the base, as far as no tenant has a say in it.
func (m *model) check(at string, before node) error {
	want, got, doubts, grip := m.base[at], m.host[at], m.doubts[at], m.gripOn(at)
	if grip > 0 && want.text == got.text && got.touched != want.touched {
		// Content that is right is not written again for the sake of its time.
		m.doubts[at] |= ofTime
	}
	if grip > 0 && want.theirs {
		m.doubts[at] |= ofSetuid
	}
	switch {
	case grip >= editing, grip > 0 && want.form == absent:
		return nil
	case got.form == folder && want.form != folder && m.host.holdsAny(at):
		// What it holds has been judged, and may stay.
		doubts |= ofAll
	case grip == adjusting:
		doubts |= ofRights | ofTime
	}
	if !agree(want, got, doubts) {
		return fmt.Errorf("%s is %v, and should be %v", at, got, want)
	}
	if grip > 0 {
		return nil
	}
	if m.base[at] = got; !agree(want, got, ofTime) {
		m.count.excused++
	} else if before != got {
		m.count.restored++
	}
	return nil
}

// checkEnd follows the empty program.
func (m *model) checkEnd(troubles map[resource.ID]string) error {
	if len(troubles) > 0 && !m.meddled {
		return fmt.Errorf("nobody has interfered, and yet not all is undone: %v", troubles)
	}
	return nil
}
