// Package election has the kind that elects leaders.
package election

import (
	"tend/engine/resource"
	"tend/internal/fleet"
)

// Kinds lists the package's kinds.
func Kinds(*fleet.Link) []resource.Kind { return nil }
