package inputs

import "tend/resource"

// RecheckOutputs has the next Load ask for a resource's outputs again.
func (s *Set) RecheckOutputs(id resource.ID) {
	if in := s.outputs[id]; in != nil {
		s.mark(in, false)
	}
}

// RecheckPath has the next Load read a path again.
func (s *Set) RecheckPath(path string) {
	if p := s.paths[path]; p != nil {
		p.known = false
		for in := range p.readers {
			s.mark(in, false)
		}
	}
}

// RecheckPaths asks for the state of every path; the next Load reads those whose state has changed.
func (s *Set) RecheckPaths() {
	for _, p := range s.paths {
		s.ask(p, nil)
	}
}

// RecheckListings has the next Load list every folder again.
func (s *Set) RecheckListings() {
	for _, in := range s.all {
		if in.isListing() {
			s.mark(in, false)
		}
	}
}
