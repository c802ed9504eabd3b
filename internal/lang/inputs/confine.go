package inputs

import (
	"maps"
	"slices"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/builtin"
	"tend/internal/model/value"
)

// Readings gives the value that each source had when it was last loaded. It may be called from any goroutine.
func (s *Set) Readings() map[builtin.Source]value.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.readings)
}

// Secrets gives the last secret that each source gave. It may be called from any goroutine.
func (s *Set) Secrets() []value.Value {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.secrets))
}

func (s *Set) noteReading(source builtin.Source, v value.Value) {
	if source != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.readings[source] = v; v.IsSecret() {
			s.secrets[source] = v
		}
	}
}

func (s *Set) forgetReading(source builtin.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.readings, source)
	delete(s.secrets, source)
}

// withhold gives what a confined program has in place of a source that it may not load, or nil.
func (s *Set) withhold(source builtin.Source) *value.Unknown {
	if s.host.Confine == "" {
		return nil
	}
	if public, tells := source.(builtin.PublicSource); tells && public.Public() {
		return nil
	}
	bundled, mayBeBundled := source.(builtin.BundledSource)
	file, isFile := source.(builtin.PathSource)
	if !mayBeBundled || !isFile || !bundled.Bundled() {
		return value.Unknownf(value.Pending, "%s is not read until the revision is approved", source)
	}
	if err := sourcefiles.Within(s.host.Confine, file.HostPath()); err != nil {
		return value.Unknownf(value.Invalid, "%v", err)
	}
	return nil
}

// borrow gives a withheld source the value that the running program has read, if there is one.
func (s *Set) borrow(in *input) value.Value {
	if s.host.Lend == nil || in.withheld.Reason != value.Pending {
		return in.withheld.Value()
	}
	if p := in.path; p != nil {
		if s.ask(p, in); p.Wait != nil {
			return p.Wait.Value()
		}
	}
	if v, lent := s.host.Lend(in.Source); lent {
		return v
	}
	return in.withheld.Value()
}
