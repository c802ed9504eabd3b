package decl

import (
	"tend/internal/model/value"
	"tend/resource"
)

// Trouble is one reason why part of a program is held.
type Trouble struct {
	Cause *value.Unknown
	// Resource is zero if the held statement has no known name.
	Resource resource.ID
	// Certain is set when no live input had a part in it.
	Certain bool
}
