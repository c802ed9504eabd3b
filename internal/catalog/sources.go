package catalog

import (
	"slices"

	"tend/internal/model/decl"
	"tend/resource"
)

// Source is one statement that declares a resource.
type Source struct {
	*decl.Resource
	Site *decl.Site
	// Retained is set if only a hold keeps it.
	Retained bool
}

// Sources lists every declaration of id, in the order of the program's text.
func (c *Catalog) Sources(id resource.ID) (sources []Source) {
	if v := c.mentioned.Node(id); v != nil {
		for _, s := range v.Value.declarations {
			sources = append(sources, Source{s.Resource(), s.site, s.retained})
		}
	}
	slices.SortStableFunc(sources, func(a, b Source) int { return a.Span.Compare(b.Span) })
	return sources
}
