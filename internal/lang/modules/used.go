package modules

import (
	"maps"
	"slices"
)

// Used lists, in order, the pins that Locate has followed.
func (s *Store) Used() []Pin {
	return slices.SortedFunc(maps.Values(s.used), func(a, b Pin) int { return a.compare(b.Source) })
}
