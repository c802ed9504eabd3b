package catalog

import (
	"slices"

	"tend/internal/model/view"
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
	asked := view.Declared{ID: v.Key, Exporter: e.declarations[0].exporter()}
	switch {
	case c.invalid[v] != nil:
		asked.Partial = true
	case e.hold() != nil:
		fields, _ := e.mergeFields(nil)
		asked.Fields, asked.Common = c.split(fields, e.spec.Kind)
		asked.Partial = true
	default:
		asked.Fields, asked.Common = e.spec.Fields, e.spec.CommonFields
	}
	return asked
}

// Hides reports whether a held statement may declare resources that Asked does not give.
func (c *Catalog) Hides() bool { return len(c.open) > 0 }
