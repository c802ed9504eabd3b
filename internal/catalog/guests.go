package catalog

import (
	"path"
	"slices"

	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// guests has the collected resources. One counts only while nothing that the
// program itself declares is in its way, so it never displaces, alters or holds that.
type guests struct {
	// lodged has those that count, and turnedAway the others, each with why, unless the program asks for the same.
	lodged     map[*statement]struct{}
	turnedAway map[*statement]*value.Unknown
	// asks remembers the specs that have been made to learn what guests claim.
	asks map[*statement]*desired.Spec
	// arrivals lists those that have come since the last review.
	arrivals []*statement
	// ownChanged is set if the program's own resources have changed since then, and ownMoved if what they claim has.
	ownChanged, ownMoved bool
}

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
	delete(c.asks, s)
}

func (c *Catalog) evict(s *statement) {
	if _, lodged := c.lodged[s]; lodged {
		c.discount(s)
		delete(c.lodged, s)
	}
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
		for i := len(e.declarations) - 1; i >= 0; i-- {
			if s := e.declarations[i]; s.isGuest() {
				c.evict(s)
			}
		}
		declared := e.declared && !e.collected
		moved := c.merge(v)
		c.ownChanged, c.ownMoved = true, c.ownMoved || declared != own || moved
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
	id, kind := s.id(), c.kinds.Kind(s.id().Kind)
	own := c.mentioned.Node(id)
	if own != nil && own.Value.declared && !own.Value.collected {
		if s.Hold == nil && asksNoMore(decl.Own(kind, s.Resource().Fields), own.Value.spec.Fields) {
			return true, nil
		}
		return true, collision(s, own)
	}
	// A held statement that spells out the name may declare it at any moment.
	if slices.ContainsFunc(c.openInOrder, func(open *statement) bool { return open.Hold.Names != nil && open.Hold.Names(id) }) {
		return true, nil
	}
	if own = c.claims.rival(c.guestSpec(s, kind)); own != nil {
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

// guestSpec gives a spec with what a guest would claim. A held one goes on with its last good spec.
func (c *Catalog) guestSpec(s *statement, kind *schema.Kind) *desired.Spec {
	id := s.id()
	if s.Hold != nil {
		if v := c.mentioned.Node(id); v != nil && v.Value.node.Collected && c.previous == nil {
			return v.Value.node.Spec
		}
		return c.nameOnly(id, kind)
	}
	if c.asks[s] == nil {
		decoded, _ := kind.Decode(id.Name, decl.Own(kind, s.Resource().Fields)) // Its collector has validated it.
		c.asks[s] = c.specs.Make(kind, id.Name, decoded, value.Null(), c.defaultCommon)
	}
	return c.asks[s]
}

func collision(s *statement, own *vertex) *value.Unknown {
	local := own.Value.first()
	why := value.Unknownf(value.Invalid, "the export of %s by %s is refused: this node itself declares %s", s.id(), s.exporter(), local.ID)
	why.Span, why.External, why.Notes = s.Resource().Span, true, []diag.Note{{Span: local.Span, Message: local.ID.String() + " is declared here"}}
	return why
}

// rival gives a resource of the program's own that a guest with this spec would disturb, or nil.
func (index claimIndex) rival(guest *desired.Spec) (found *vertex) {
	consider := func(s *slot, clashes func(provider) bool) {
		for _, p := range s.providers {
			if !p.vertex.Value.collected && clashes(p) && (found == nil || p.vertex.Key.Compare(found.Key) < 0) {
				found = p.vertex
			}
		}
	}
	var considerBeneath func(*slot)
	considerBeneath = func(s *slot) {
		for child := s.child; child != nil; child = child.next {
			consider(child, func(provider) bool { return true })
			considerBeneath(child)
		}
	}
	for how, claim := range guest.Claims() {
		if !how.Provides() {
			break
		}
		if s := index.find(claim); s != nil && how != desired.Makes {
			// Edits go together, and with what manages only their file's existence and metadata.
			consider(s, func(p provider) bool { return how == desired.Owns || p.how == desired.Owns && p.isOfClass(claim) })
			considerBeneath(s)
		}
		for at := claim.Name; claim.IsPath() && at != path.Dir(at); {
			at = path.Dir(at)
			if s := index.find(resource.Path(at)); s != nil {
				consider(s, func(p provider) bool { return p.how == desired.Owns && p.leavesNoRoomBeneath() })
			}
		}
	}
	return found
}

func (p provider) leavesNoRoomBeneath() bool {
	return p.relations().Absent || p.content && !p.relations().Link
}
