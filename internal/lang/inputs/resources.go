package inputs

import (
	"tend/internal/model/value"
	"tend/resource"
)

// Resources tells what the engine knows.
type Resources interface {
	Outputs(id resource.ID) value.Value
	ReleaseOutputs(id resource.ID)
	PathState(path string) PathState
	ReleasePath(path string)
}

// PathState says how a read of a path relates to the program's resources.
type PathState struct {
	// Managed paths are read again only after RecheckPath, so that drift is not passed on.
	Managed bool
	// ManagedBeneath says the same of a listing of the path.
	ManagedBeneath bool
	// Wait, if set, is the value of every read of the path.
	Wait *value.Unknown
}

// Equal reports whether other says the same.
func (s PathState) Equal(other PathState) bool {
	return s.Managed == other.Managed && s.ManagedBeneath == other.ManagedBeneath && s.Wait.Equal(other.Wait)
}

// ask renews a path's state. If it has changed, its readers are loaded again, other than loading, which may be nil.
func (s *Set) ask(p *hostPath, loading *input) {
	state := s.resources.PathState(p.name)
	changed := p.known && !state.Equal(p.PathState)
	p.known, p.PathState = true, state
	if !changed {
		return
	}
	for in := range p.readers {
		if loading == nil {
			s.mark(in, false)
		} else if in != loading {
			s.notice(in, false)
		}
	}
}
