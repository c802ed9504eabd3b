package engine

import (
	"sync"

	"tend/internal/model/core/inner"
	"tend/internal/model/desired"
	"tend/resource"
)

// wantedIndex knows what, other than paths, the program wants present, and which paths it wants absent. Workers read it while the driver changes it.
type wantedIndex struct {
	mu     sync.RWMutex
	owners map[resource.Claim]int
}

// replace takes the claims of fresh in place of those of old. Either may be nil.
func (index *wantedIndex) replace(old, fresh *desired.Spec) {
	index.mu.Lock()
	defer index.mu.Unlock()
	if index.owners == nil {
		index.owners = map[resource.Claim]int{}
	}
	index.count(fresh, 1)
	index.count(old, -1)
}

func (index *wantedIndex) count(spec *desired.Spec, step int) {
	for how, claim := range spec.Claims() {
		switch {
		case how != desired.Owns:
			continue
		case spec.Relations.Absent && claim.Class == inner.PathClass:
			claim.Class = inner.AbsenceClass
		case spec.Relations.Absent || claim.IsPath():
			continue
		}
		if index.owners[claim] += step; index.owners[claim] == 0 {
			delete(index.owners, claim)
		}
	}
}

func (index *wantedIndex) has(class, name string) bool {
	index.mu.RLock()
	defer index.mu.RUnlock()
	return index.owners[resource.Claim{Class: class, Name: name}] > 0
}
