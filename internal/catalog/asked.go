package catalog

import (
	"slices"

	"tend/internal/policy/view"
)

// Asked gives, in order and as policies see it, what the program asks of each resource, whatever a warden makes of that.
func (c *Catalog) Asked() (all []*view.Resource) {
	for _, v := range c.mentioned.Nodes() {
		if e := &v.Value; e.declared && e.spec != nil {
			all = append(all, view.New(c.kinds, c.asked(v)))
		}
	}
	slices.SortFunc(all, func(a, b *view.Resource) int { return a.ID.Compare(b.ID) })
	return all
}

func (c *Catalog) asked(v *vertex) view.Declared {
	e := &v.Value
	asked := view.Declared{ID: v.Key, Exporter: e.declarations[0].Resource.Exporter}
	switch {
	case e.invalid != nil:
		asked.Partial = true
	case e.hold() != nil:
		// On a copy, since merging notes faults.
		asked.Fields, asked.Common = c.split((&entry{declarations: e.declarations}).mergeFields(), e.spec.Kind)
		asked.Partial = true
	default:
		asked.Fields, asked.Common = e.spec.Fields, e.spec.CommonFields
	}
	return asked
}

// Hides reports whether a held statement may declare resources that Asked does not give.
func (c *Catalog) Hides() bool { return len(c.open) > 0 }
