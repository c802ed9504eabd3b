package catalog

import (
	"hash/maphash"
	"maps"
	"slices"

	"tend/internal/model/decl"
	"tend/internal/model/value"
	"tend/resource"
)

// retention keeps what held statements last declared.
type retention struct {
	seed maphash.Seed
	// held has the statements that are held now, by their place.
	held map[place]*statement
	// open has those among them that might declare resources of unknown name.
	open map[*statement]struct{}
	// openInOrder is open as of the last Apply, in the order of the source.
	openInOrder []*statement
	// admitted lists the statements that came since the last Commit.
	admitted []*statement
	// superseded lists the committed statements that evaluation has dropped:
	// since the last Commit, or earlier if they are retained.
	superseded []*statement

	retentionStale, openChanged bool
	// revealing is set once a committed hold has ended or changed, and revealed if one did in the last Commit.
	revealing, revealed bool
}

// place identifies a site by its keys and those of its ancestors, so it also does across reloads.
type place uint64

func newRetention() retention {
	return retention{seed: maphash.MakeSeed(), held: map[place]*statement{}, open: map[*statement]struct{}{}}
}

func (r *retention) placeOf(site *decl.Site) place {
	if site == nil {
		return 0
	}
	return r.placeWithin(r.placeOf(site.Parent), site)
}

func (r *retention) placeWithin(parent place, site *decl.Site) place {
	type step struct {
		parent place
		key    string
	}
	return place(maphash.Comparable(r.seed, step{parent, site.Key}))
}

// encloses reports whether the statement's hold covers what its site enclosed.
func (s *statement) encloses() bool { return !s.declares() || s.isComponent() }

func (c *Catalog) admit(s *statement) {
	c.admitted = append(c.admitted, s)
	if s.Hold == nil {
		return
	}
	c.held[c.placeOf(s.site)] = s
	c.retentionStale = true
	if s.Hold.MayDeclare != nil {
		c.open[s] = struct{}{}
		c.openChanged, c.effects.Open = true, true
	}
}

func (c *Catalog) supersede(s *statement) {
	if s.committed {
		c.superseded = append(c.superseded, s)
		c.retentionStale = c.retentionStale || len(c.held) > 0
	}
	if s.Hold == nil {
		return
	}
	if at := c.placeOf(s.site); c.held[at] == s {
		delete(c.held, at)
	}
	c.retentionStale, c.revealing = true, c.revealing || s.committed
	if _, wasOpen := c.open[s]; wasOpen {
		delete(c.open, s)
		c.openChanged, c.effects.Open = true, true
	}
}

// Inherit has the holds of a reloaded program keep what their statements
// declared in the previous catalog.
func (c *Catalog) Inherit() Effects {
	if c.previous == nil || len(c.open) == 0 {
		return Effects{}
	}
	earlier := slices.AppendSeq(slices.Clone(c.previous.superseded), c.previous.statements.All())
	reworded := c.rewordedHolds(earlier)
	for _, old := range earlier {
		if site := c.siteUnderHold(old, reworded); site != nil {
			kept := *old
			kept.site, kept.committed, kept.retained = site, true, false
			c.superseded = append(c.superseded, &kept)
		}
	}
	c.retentionStale = true
	return c.Apply(nil)
}

// rewordedHolds lists the statements that wait for an input, and enclosed nothing
// in the previous catalog. An edit to a condition makes one, since it changes the key.
func (c *Catalog) rewordedHolds(earlier []*statement) []*statement {
	enclosing := map[place]bool{}
	for _, old := range earlier {
		for site := old.site.Parent; site != nil && old.Live; site = site.Parent {
			enclosing[c.placeOf(site)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(c.openInOrder), func(s *statement) bool {
		return s.Hold.Cause.Reason != value.Pending || enclosing[c.placeOf(s.site)]
	})
}

// siteUnderHold gives where a hold keeps a statement of the previous catalog, or nil if none does.
func (c *Catalog) siteUnderHold(old *statement, reworded []*statement) *decl.Site {
	if holder, _ := c.holderOf(old.site); holder != nil && holder.encloses() {
		return old.site
	}
	if !old.declares() || !old.Live || c.Declares(old.id()) {
		return nil
	}
	for _, holder := range reworded {
		if holder.Hold.MayDeclare(old.id()) {
			return &decl.Site{Parent: holder.site, Key: old.site.Key}
		}
	}
	return nil
}

// holderOf gives the outermost hold that covers a site, or else the site's own, and the site's place.
func (r *retention) holderOf(site *decl.Site) (*statement, place) {
	if site == nil {
		return nil, 0
	}
	outer, parent := r.holderOf(site.Parent)
	at := r.placeWithin(parent, site)
	if outer != nil && outer.encloses() {
		return outer, at
	}
	return r.held[at], at
}

func (c *Catalog) reviewRetention() {
	if !c.retentionStale {
		return
	}
	c.retentionStale = false
	if c.openChanged {
		c.openInOrder = slices.SortedFunc(maps.Keys(c.open), func(a, b *statement) int { return a.Hold.Cause.Span.Compare(b.Hold.Cause.Span) })
	}
	for _, old := range c.superseded {
		switch keep := c.keeps(old); {
		case keep && !old.retained:
			old.retained = true
			c.enter(old)
		case !keep && old.retained:
			c.withdraw(old)
			old.retained = false
		}
	}
}

func (c *Catalog) keeps(old *statement) bool {
	holder, at := c.holderOf(old.site)
	switch {
	case holder == nil:
		return false
	case holder != c.held[at]:
		return true
	case old.isGuest():
		// Its collector gives a held one its edges afresh.
		return false
	case old.Hold != nil:
		// An earlier hold of the same statement declared nothing of its own, unless it knew its name.
		return !holder.declares() && old.declares()
	}
	return !holder.declares() || old.declares() && old.id() == holder.id()
}

func (c *Catalog) commitRetention() {
	for _, s := range c.admitted {
		s.committed = true
	}
	c.admitted = nil
	c.superseded = slices.Clip(slices.DeleteFunc(c.superseded, func(s *statement) bool { return !s.retained }))
	if len(c.superseded) == 0 {
		c.superseded = nil
	}
	c.revealed, c.revealing = c.revealing, false
	if c.previous != nil {
		for _, old := range c.previous.held {
			c.revealed = c.revealed || c.held[c.placeOf(old.site)] == nil
		}
	}
}

// Revealed reports whether the last Commit ended a hold, so that its new edges may have been hidden until then.
func (c *Catalog) Revealed() bool { return c.revealed }

// Incomplete reports whether a hold may hide resources, or a policy misses some, so that what is undeclared is not known to be unwanted.
func (c *Catalog) Incomplete() bool { return c.Hides() || len(c.breaches) > 0 }

// MayDeclare gives the cause of a hold that might turn out to declare id, or nil.
func (c *Catalog) MayDeclare(id resource.ID) *value.Unknown {
	for _, s := range c.openInOrder {
		if s.Hold.MayDeclare(id) {
			return s.Hold.Cause
		}
	}
	return nil
}
