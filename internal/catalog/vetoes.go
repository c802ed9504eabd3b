package catalog

import (
	"slices"

	"tend/internal/model/diag"
	"tend/resource"
)

// IsVeto reports whether one of the Troubles comes from the warden.
func (c *Catalog) IsVeto(t Trouble) bool {
	if t.Resource == (resource.ID{}) {
		return slices.ContainsFunc(c.breaches, func(breach diag.Diagnostic) bool { return breach.Message == t.Cause.Message })
	}
	return c.vetoes[c.mentioned.Node(t.Resource)].why == t.Cause
}
