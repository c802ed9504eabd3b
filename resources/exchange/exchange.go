// Package exchange has the kinds that post to other nodes.
package exchange

import (
	"tend/engine/resource"
	"tend/internal/fleet"
)

// Kinds lists the package's kinds.
func Kinds(*fleet.Link) []resource.Kind { return nil }
