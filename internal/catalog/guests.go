package catalog

import (
	"path"
	"slices"

	"tend/engine/resource"
	"tend/internal/decl"
	"tend/internal/diag"
	"tend/internal/schema"
	"tend/internal/value"
)

// guests has the collected resources. One counts only while nothing that the
// program itself declares is in its way, so it never displaces, alters or holds that.
type guests struct {
	// lodged has those that count, and turnedAway the others, each with why, unless the program asks for the same.
	lodged     map[*statement]struct{}
	turnedAway map[*statement]*value.Unknown
	// arrivals lists those that have come since the last review.
	arrivals []*statement
	// ownChanged is set if the program's own resources have changed since then, and ownMoved if what they claim has.
	ownChanged, ownMoved bool
}

func (s *statement) isGuest() bool { return s.Resource != nil && s.Resource.Exporter != "" }

func isOwn(s *statement) bool { return !s.isGuest() }

// enter makes a statement count, or has a guest's reviewed.
func (c *Catalog) enter(s *statement) {
	if !s.isGuest() {
		c.count(s)
		return
	}
	c.turnedAway[s], c.arrivals = nil, append(c.arrivals, s)
}

// withdraw undoes enter.
func (c *Catalog) withdraw(s *statement) {
	if _, lodged := c.lodged[s]; lodged || !s.isGuest() {
		c.discount(s)
	}
	delete(c.lodged, s)
	delete(c.turnedAway, s)
}

func (c *Catalog) evict(s *statement) {
	c.withdraw(s)
	c.turnedAway[s] = nil
}

// mergeOwn merges the program's own resources, which decide which guests count.
func (c *Catalog) mergeOwn() {
	for _, v := range c.unmerged {
		e := &v.Value
		own := slices.ContainsFunc(e.declarations, isOwn)
		if !own && (!e.declared || e.collected) {
			continue
		}
		for _, s := range slices.Clone(e.declarations) {
			if s.isGuest() {
				c.evict(s)
			}
		}
		claimed, declared := e.claimed, e.declared && !e.collected
		c.merge(v)
		c.ownChanged, c.ownMoved = true, c.ownMoved || declared != own || !claimed.equal(e.claimed)
	}
}

func (c *Catalog) reviewGuests() {
	review := c.arrivals
	if c.ownMoved || c.effects.Open {
		for s := range c.lodged {
			review = append(review, s)
		}
	}
	if c.ownChanged || c.effects.Open {
		for s := range c.turnedAway {
			review = append(review, s)
		}
	}
	c.arrivals, c.ownChanged, c.ownMoved = nil, false, false
	for _, s := range review {
		_, lodged := c.lodged[s]
		if _, waits := c.turnedAway[s]; !lodged && !waits {
			continue
		}
		switch blocked, why := c.obstacle(s); {
		case blocked:
			// What is only retained is no longer what its exporter says.
			if c.evict(s); !s.retained {
				c.turnedAway[s] = why
			}
		case !lodged:
			delete(c.turnedAway, s)
			c.lodged[s] = struct{}{}
			c.count(s)
		}
	}
}

// obstacle reports whether something of the program's own is in a guest's way, and why if that is a fault.
func (c *Catalog) obstacle(s *statement) (blocked bool, why *value.Unknown) {
	id, kind := s.Resource.ID, c.kinds.Kind(s.Resource.ID.Kind)
	own := c.mentioned.Node(id)
	if own != nil && own.Value.declared && !own.Value.collected {
		if s.Hold == nil && asksNoMore(decl.Own(kind, s.Resource.Fields), own.Value.spec.Fields) {
			return true, nil
		}
		return true, collision(s, own)
	}
	// A held statement that spells out the name may declare it at any moment.
	if slices.ContainsFunc(c.openInOrder, func(open *statement) bool { return open.Hold.Names != nil && open.Hold.Names(id) }) {
		return true, nil
	}
	if own = c.claims.rival(c.guestClaims(s, kind)); own != nil {
		return true, collision(s, own)
	}
	return false, nil
}

func asksNoMore(guest, own value.Value) bool {
	return !slices.ContainsFunc(guest.Entries(), func(field value.Entry) bool {
		v, _ := own.Get(field.Key)
		return value.Compare(v, field.Value) != 0
	})
}

// guestClaims gives what a guest would claim. A held one goes on with its last good spec.
func (c *Catalog) guestClaims(s *statement, kind *schema.Kind) claims {
	if s.Hold != nil {
		return claims{relations: &c.fallback(s.Resource.ID, kind, true).Relations}
	}
	if s.relations == nil {
		spec, _ := kind.Decode(s.Resource.ID.Name, decl.Own(kind, s.Resource.Fields)) // Its collector has validated it.
		relations, _ := schema.Traits(spec)
		s.relations = &relations
	}
	return claims{relations: s.relations}
}

func collision(s *statement, own *vertex) *value.Unknown {
	local := own.Value.declarations[0].Resource
	why := value.Unknownf(value.Invalid, "the export of %s by %s is refused: this node itself declares %s", s.Resource.ID, s.Resource.Exporter, local.ID)
	why.Span, why.External, why.Notes = s.Resource.Span, true, []diag.Note{{Span: local.Span, Message: local.ID.String() + " is declared here"}}
	return why
}

// rival gives a resource of the program's own that a guest with these claims would disturb, or nil.
func (index claimIndex) rival(guest claims) (found *vertex) {
	consider := func(s *slot, clashes func(provider) bool) {
		for _, p := range s.providers {
			if !p.vertex.Value.collected && clashes(p) && (found == nil || p.vertex.Key.Compare(found.Key) < 0) {
				found = p.vertex
			}
		}
	}
	var considerBeneath func(*slot)
	considerBeneath = func(s *slot) {
		for _, child := range s.children {
			consider(child, func(provider) bool { return true })
			considerBeneath(child)
		}
	}
	guest.eachProvided(func(claim resource.Claim, how right) {
		if s := index[slotKey(claim)]; s != nil && how != makes {
			// Edits go together, and with what manages only their file's existence and metadata.
			consider(s, func(p provider) bool { return how == owns || p.right == owns && p.class == claim.Class })
			considerBeneath(s)
		}
		for at := claim.Name; claim.IsPath() && at != path.Dir(at); {
			at = path.Dir(at)
			if s := index[resource.Path(at)]; s != nil {
				consider(s, func(p provider) bool { return p.right == owns && p.leavesNoRoomBeneath() })
			}
		}
	})
	return found
}

func (p provider) leavesNoRoomBeneath() bool {
	return p.relations().Absent || p.class == resource.ContentClass && !p.relations().Link
}
