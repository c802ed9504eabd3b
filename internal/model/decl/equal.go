package decl

import (
	"maps"
	"slices"
)

// Equal reports whether other says the same. Either may be nil.
func (s *Statement) Equal(other *Statement) bool {
	if s == nil || other == nil {
		return s == other
	}
	return s.Live == other.Live && slices.Equal(s.Edges, other.Edges) &&
		s.Resource.equal(other.Resource) && s.Collector.equal(other.Collector) && s.Hold.equal(other.Hold)
}

func (r *Resource) equal(other *Resource) bool {
	if r == nil || other == nil || r.Component {
		return r == other
	}
	return r.ID == other.ID && r.Within == other.Within && r.Exporter == other.Exporter &&
		slices.Equal(r.Reads, other.Reads) && SameFields(r.Fields, other.Fields)
}

func (c *Collector) equal(other *Collector) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Pattern == other.Pattern && c.Within == other.Within && slices.Equal(c.Tagged, other.Tagged) && maps.Equal(c.Labels, other.Labels) &&
		slices.Equal(c.Allow, other.Allow) && slices.Equal(c.Reads, other.Reads) && SameFields(c.Fields, other.Fields)
}

func (h *Hold) equal(other *Hold) bool {
	if h == nil || other == nil {
		return h == other
	}
	return h.Cause.Equal(other.Cause)
}
