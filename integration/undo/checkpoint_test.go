package undo

import (
	"fmt"
	"maps"
	"slices"
)

// checkpoint is the host before a deploy, to which a rollback must lead.
type checkpoint struct {
	host tree
	// tenants are those that were there, and left all that have been undone since.
	tenants, left []*tenant
	// spoiled has the paths, with all above and beneath them, of which that is not promised.
	spoiled []string
	void    bool
	doubts  map[string]doubt
}

func (m *model) checkpoint() *checkpoint {
	c := &checkpoint{host: m.host, doubts: map[string]doubt{}, tenants: slices.Collect(maps.Values(m.tenants))}
	m.checkpoints = append(m.checkpoints, c)
	for _, t := range c.tenants {
		for _, each := range m.checkpoints {
			if !t.sound {
				each.spoiled = slices.AppendSeq(each.spoiled, maps.Keys(t.cover))
			}
		}
	}
	return c
}

func (c *checkpoint) spoil(act step) {
	c.spoiled, c.void = append(c.spoiled, act.path), c.void || act.verb == release
}

func (c *checkpoint) spoilAll(t *tenant) {
	for at, g := range t.cover {
		if g > making {
			c.spoiled = append(c.spoiled, at)
		}
	}
}

// follow allows for what a deploy has undone. A rollback declares that anew, and so gives only what its spec states.
func (c *checkpoint) follow(left []*tenant, m *model) {
	for at, d := range m.doubts {
		c.doubts[at] |= d & (ofLayout | ofSetuid)
	}
	c.left = append(c.left, left...)
	// What a resource with its old spec makes of a freed path is a repair, and is not journaled.
	isOld := func(t *tenant) bool { return slices.Contains(c.tenants, t) }
	for _, t := range left {
		isPlain := len(t.specs) == 1 && !t.drifted && !t.spec().isEdit() && t.spec().fields["source"] != latest
		for at := range t.cover {
			isPlain = isPlain && m.doubts[at]&^ofTime == 0 && (at != t.spec().path() || !slices.ContainsFunc(m.holders(at, replacing), isOld))
		}
		if slices.Contains(c.tenants, t) && !isPlain {
			c.spoilAll(t)
		}
	}
}

// beginRollback allows for the journals of resources that have since left. They put back what the run found, whatever has come after.
func (m *model) beginRollback(c *checkpoint) {
	for _, t := range c.left {
		for at := range t.cover {
			if c.isSpoiled(at) {
				m.doubts[at] |= ofAll
			}
		}
	}
}

func (c *checkpoint) isSpoiled(at string) bool {
	return c.void || slices.ContainsFunc(c.spoiled, func(spoiled string) bool { return areRelated(at, spoiled) })
}

func (m *model) checkRollback(c *checkpoint) error {
	for _, at := range pathsOf(c.host, m.host) {
		if c.isSpoiled(at) {
			continue
		}
		if want, got, doubts := c.host[at], m.host[at], c.doubts[at]|ofTime; !agree(want, got, doubts) {
			return fmt.Errorf("%s is %v, and before the deploy was %v", at, got, want)
		}
	}
	return nil
}
