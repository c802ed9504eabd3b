package undo

import (
	"iter"
	"maps"
	"slices"
)

// shrink leaves out all that a scenario can fail without.
func shrink(s scenario, fails func(scenario) bool) scenario {
	for progress := true; progress; {
		progress = false
		for candidate := range s.smaller() {
			if progress = candidate.String() != s.String() && fails(candidate); progress {
				s = candidate
				break
			}
		}
	}
	return s
}

// smaller gives the scenarios that lack one thing, the larger things first.
func (s scenario) smaller() iter.Seq[scenario] {
	var all []scenario
	for i := range slices.Backward(s) {
		all = append(all, slices.Delete(slices.Clone(s), i, i+1))
	}
	for i, step := range s {
		for j, d := range step.program {
			all = append(all, s.replacing(d, nil), s.with(i, step.verb, slices.Delete(slices.Clone(step.program), j, j+1)))
			for _, field := range slices.Sorted(maps.Keys(d.fields)) {
				if !slices.Contains([]string{"path", "dest", "format", "key", "value", "text", "target", "url"}, field) && (field != "source" || d.kind == "dir") {
					plainer := declaration{d.kind, d.name, maps.Clone(d.fields)}
					delete(plainer.fields, field)
					all = append(all, s.replacing(d, []declaration{plainer}))
				}
			}
		}
		if step.verb == reload || step.verb == deploy {
			all = append(all, s.with(i, apply, step.program))
		}
		if step.verb == put && step.node.theirs {
			plainer := slices.Clone(s)
			plainer[i].node.theirs = false
			all = append(all, plainer)
		}
	}
	return slices.Values(all)
}

func (s scenario) with(i int, verb verb, program []declaration) scenario {
	s = slices.Clone(s)
	s[i].verb, s[i].program = verb, program
	return s
}

// replacing changes a declaration in every program that has it.
func (s scenario) replacing(old declaration, by []declaration) scenario {
	for i, step := range s {
		if j := slices.IndexFunc(step.program, func(d declaration) bool { return d.String() == old.String() }); j >= 0 {
			s = s.with(i, step.verb, slices.Concat(step.program[:j], by, step.program[j+1:]))
		}
	}
	return s
}
