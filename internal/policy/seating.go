package policy

import (
	"cmp"
	"maps"
	"slices"

	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/resource"
)

// One review may try the rules on all together leastTrials times, and more while
// it has shown them fewer than mostShown resources. What it has not seated by then is refused.
const (
	leastTrials = 40
	mostShown   = 500_000
	// trialCost is what a trial takes besides its resources, counted as so many of them.
	trialCost = 20
)

// seating is one search for the changes that the rules on all together allow.
// A change is refused if, with those seated before it, it breaks a rule or leaves one broken.
type seating struct {
	*warden
	// seated has the enforced versions that the rules list, in order.
	seated        []*version
	trials, shown int
	// progress is set once a trial has passed.
	progress bool
}

// seat enforces what it can of the unseated entries, and gives those whose ruling may have changed.
// earlier has the specs of a former warden that entries may go on with.
func (w *warden) seat(earlier []*version) (changed []*entry) {
	s := &seating{warden: w}
	for _, e := range w.entries {
		if e.enforced != nil && w.counts(e.enforced) {
			s.seated = append(s.seated, e.enforced)
		}
	}
	slices.SortFunc(s.seated, byID)
	changed = slices.Collect(maps.Keys(w.unseated))
	fresh, refused := s.queue(changed)
	for _, v := range earlier {
		changed = append(changed, w.entries[v.ID])
	}
	// Where both are there, the wanted spec takes the place of the earlier.
	if all := merged(earlier, slices.Concat(fresh, refused)); s.test(all) == nil {
		s.take(all, nil)
	} else {
		s.search(earlier, fresh, refused)
	}
	w.stale, w.ledger.stale = false, true
	return changed
}

func byID(a, b *version) int { return a.ID.Compare(b.ID) }

// queue lists the wanted versions that are new, and those that have been refused before, each as they were declared.
func (s *seating) queue(entries []*entry) (fresh, refused []*version) {
	slices.SortFunc(entries, func(a, b *entry) int { return asDeclared(a.wanted, b.wanted) })
	for _, e := range entries {
		switch {
		case s.ledger.bars(e.wanted):
			e.refusal = s.barring(e.wanted)
		case e.wanted.tried:
			refused = append(refused, e.wanted)
		default:
			fresh = append(fresh, e.wanted)
		}
		e.wanted.tried = true
	}
	return fresh, refused
}

func (s *seating) barring(v *version) *diag.Diagnostic {
	var objections []objection
	for _, p := range s.together {
		if p.lists(v) {
			objections = append(objections, objection{p, lang.Finding{Message: "it had no room before the restart, and what had is still awaited"}})
		}
	}
	return refusal(v.ID, objections)
}

func asDeclared(a, b *version) int { return cmp.Compare(a.spec.Ordinal, b.spec.Ordinal) }

// search gives room first to what was enforced before. Those that were refused
// come last, so that however many they are, they do not use up the trials of a new change.
func (s *seating) search(earlier, fresh, refused []*version) {
	s.standing = s.test(nil)
	incumbents := merged(earlier, slices.DeleteFunc(slices.Clone(fresh), func(v *version) bool { return !v.incumbent }))
	slices.SortFunc(incumbents, asDeclared)
	s.admitAll(incumbents)
	s.admitAll(fresh, refused)
}

// admitAll goes round again after any success, since one change may make room for another that came before it.
func (s *seating) admitAll(groups ...[]*version) {
	for s.progress = true; s.progress; {
		s.progress = false
		for i := range groups {
			groups[i] = slices.DeleteFunc(groups[i], func(v *version) bool { return s.entries[v.ID].enforced == v })
			s.admit(groups[i], nil)
		}
	}
}

// admit seats a group, or else what it can of each half. inherited is why a larger group was refused.
func (s *seating) admit(group []*version, inherited []objection) {
	if len(group) == 0 {
		return
	}
	objections, spent := inherited, s.trials >= leastTrials && s.shown >= mostShown
	if !spent || inherited == nil {
		found := s.test(group)
		if objections = s.intolerable(found, group); len(objections) == 0 {
			s.take(group, found)
			return
		}
	}
	if len(group) > 1 && !spent {
		s.admit(group[:len(group)/2], objections)
		s.admit(group[len(group)/2:], objections)
		return
	}
	for _, v := range group {
		if e := s.entries[v.ID]; e.wanted == v {
			e.refusal = refusal(v.ID, objections)
		}
	}
}

// intolerable leaves out the findings that a group is not to blame for: a shortfall
// that stands without it too, and an error if the whole group was enforced before.
func (s *seating) intolerable(found []objection, group []*version) []objection {
	type place struct {
		span     diag.Span
		resource resource.ID
		policy   *installed
	}
	short, erring := map[place]bool{}, map[*installed]bool{}
	for _, o := range s.standing {
		short[place{o.Span, o.Resource, o.policy}], erring[o.policy] = o.Shortfall, erring[o.policy] || o.Error
	}
	incumbents := !slices.ContainsFunc(group, func(v *version) bool { return !v.incumbent })
	return slices.DeleteFunc(slices.Clone(found), func(o objection) bool {
		return o.Shortfall && short[place{o.Span, o.Resource, o.policy}] || o.Error && erring[o.policy] && incumbents ||
			!slices.ContainsFunc(group, o.policy.lists)
	})
}

// test gives what the rules find once a group is seated.
func (s *seating) test(group []*version) (found []objection) {
	world := s.show(merged(s.seated, group))
	s.trials, s.shown = s.trials+1, s.shown+len(world.Resources)+trialCost
	for _, p := range s.together {
		if p.code == nil {
			found = append(found, objection{p, p.brokenness()})
			continue
		}
		outcome := p.code.Judge(world, lang.ResourcesTogether)
		if found = append(found, objections(p, outcome)...); outcome.Exhausted {
			s.trials, s.shown = leastTrials, mostShown
		}
	}
	return found
}

func (s *seating) take(group []*version, found []objection) {
	s.seated, s.standing, s.progress = merged(s.seated, group), found, true
	for _, v := range group {
		e := s.entries[v.ID]
		if e.enforced = v; e.wanted == v {
			e.refusal = nil
			delete(s.unseated, e)
		}
	}
}

// merged gives the versions of both in order. Of two of one resource, it takes the one in over.
func merged(base, over []*version) []*version {
	base, over = slices.SortedFunc(slices.Values(base), byID), slices.SortedFunc(slices.Values(over), byID)
	all := make([]*version, 0, len(base)+len(over))
	for _, v := range over {
		i, replaces := slices.BinarySearchFunc(base, v, byID)
		if all = append(append(all, base[:i]...), v); replaces {
			i++
		}
		base = base[i:]
	}
	return append(all, base...)
}
