package policy

import (
	"fmt"
	"slices"
	"strings"

	"tend/engine/resource"
	"tend/internal/catalog"
	"tend/internal/deploy"
	"tend/internal/desired"
	"tend/internal/diag"
	"tend/internal/policy/view"
	"tend/lang"
)

// warden holds one catalog to the hard policies on resources. A spec must pass
// the rules on each resource, and then find room under those on all together.
type warden struct {
	*Set
	each, together []*installed
	entries        map[resource.ID]*entry
	// unseated has the entries whose wanted spec passes alone, and is not enforced.
	unseated map[*entry]struct{}
	// errors has those of the rules on each resource that no resource is to blame for.
	errors []objection
	// standing has what the rules on all together find in what is enforced. It is current unless stale is set.
	standing []objection
	stale    bool
	ledger   *ledger
	// judged counts the resources that have been shown to a policy.
	judged int
}

// entry is one resource that has a spec.
type entry struct {
	// enforced may be nil.
	wanted, enforced *version
	// refusal is nil if they are the same.
	refusal *diag.Diagnostic
}

// version is one spec of a resource.
type version struct {
	*view.Resource
	spec *desired.Spec
	// incumbent is set if it was enforced before this warden came.
	incumbent bool
	// objections come from the rules on each resource.
	objections []objection
	// tried is set once the rules on all together have seen it.
	tried bool
	mark  string
}

// objection is a finding, with its policy.
type objection struct {
	policy *installed
	lang.Finding
}

// Warden gives a fresh one for one catalog, or nil if no hard policy is about resources.
// It keeps a file in stateDir, unless that is empty.
func (s *Set) Warden(stateDir string) catalog.Warden {
	if s == nil {
		return nil
	}
	w := &warden{Set: s, entries: map[resource.ID]*entry{}, unseated: map[*entry]struct{}{}, stale: true}
	for _, p := range s.policies {
		if p.level != deploy.HardMandatory {
			continue
		}
		if p.code != nil && p.code.Has(lang.EachResource) {
			w.each = append(w.each, p)
		}
		if p.code == nil || p.code.Has(lang.ResourcesTogether) {
			w.together = append(w.together, p)
		}
	}
	if w.each == nil && w.together == nil {
		return nil
	}
	for _, p := range w.each {
		w.errors = append(w.errors, objections(p, p.code.Judge(s.world(nil), lang.EachResource))...)
	}
	if w.together == nil && w.errors == nil {
		stateDir = ""
	}
	w.ledger = openLedger(stateDir)
	return w
}

func objections(p *installed, outcome lang.PolicyOutcome) []objection {
	all := make([]objection, len(outcome.Findings))
	for i, finding := range outcome.Findings {
		all[i] = objection{p, finding}
	}
	return all
}

// Review costs in proportion to the proposals, unless a rule on all together lists one of their kinds.
func (w *warden) Review(proposals []catalog.Proposal, waiting bool) catalog.Review {
	var changed []*entry
	var unjudged, earlier []*version
	var review catalog.Review
	for _, p := range proposals {
		e := w.entries[p.ID]
		switch {
		case p.Wanted == nil:
			if e != nil {
				w.vacate(e)
				delete(w.entries, p.ID)
				delete(w.unseated, e)
				review.Rulings = append(review.Rulings, catalog.Ruling{ID: p.ID})
			}
			continue
		case e == nil:
			e = &entry{}
			if w.entries[p.ID] = e; p.Last != nil && !p.Unchanged {
				earlier = append(earlier, w.version(p, p.Last, true))
			}
		case p.Last == nil && !p.Unchanged:
			w.vacate(e)
		}
		if changed = append(changed, e); !e.wanted.is(p) {
			if e.wanted = e.enforced; !e.wanted.is(p) {
				e.wanted = w.version(p, p.Wanted, p.Unchanged && e.enforced == nil)
				unjudged = append(unjudged, e.wanted)
			}
		}
	}
	w.judgeEach(unjudged)
	w.judgeEach(earlier)
	for _, e := range changed {
		w.sort(e)
	}
	earlier = w.keep(earlier)
	if released := w.ledger.release(waiting); released || w.stale || earlier != nil {
		changed = append(changed, w.seat(earlier)...)
	}
	w.ledger.stale = w.ledger.stale || len(changed)+len(review.Rulings) > 0 && w.errors != nil
	for _, e := range changed {
		review.Rulings = append(review.Rulings, e.ruling())
	}
	for _, o := range slices.Concat(w.errors, w.standing) {
		review.Breaches = append(review.Breaches, diag.Errorf(o.Span, "policy %s is broken, so undo and purge wait: %s", o.policy.name, o.text(resource.ID{})))
	}
	return review
}

func (v *version) is(p catalog.Proposal) bool {
	return v != nil && v.spec == p.Wanted && v.Exporter == p.Exporter
}

func (w *warden) version(p catalog.Proposal, spec *desired.Spec, incumbent bool) *version {
	v := &version{spec: spec, Resource: view.New(w.kinds, view.Declared{ID: p.ID, Fields: spec.Fields, Common: spec.CommonFields, Exporter: p.Exporter})}
	v.incumbent = incumbent || w.ledger.allowed(v)
	return v
}

// sort refuses an entry's wanted spec, or enforces it, or leaves it to the rules on all together.
func (w *warden) sort(e *entry) {
	delete(w.unseated, e)
	switch {
	case e.wanted == e.enforced:
		e.refusal = nil
	case e.wanted.objections != nil:
		e.refusal = refusal(e.wanted.ID, e.wanted.objections)
	case !w.counts(e.wanted):
		e.enforced, e.refusal = e.wanted, nil
	default:
		w.unseated[e], w.stale = struct{}{}, w.stale || !e.wanted.tried
	}
}

// keep goes on with the earlier specs that no rule on all together lists, and gives the others that are needed and pass alone.
func (w *warden) keep(earlier []*version) (counted []*version) {
	for _, v := range earlier {
		switch e := w.entries[v.ID]; {
		case v.objections != nil || e.enforced != nil:
		case w.counts(v):
			counted = append(counted, v)
		default:
			e.enforced = v
		}
	}
	return counted
}

func (w *warden) vacate(e *entry) {
	w.stale = w.stale || e.enforced != nil && w.counts(e.enforced)
	e.enforced = nil
}

// counts reports whether a rule on all together may list a resource.
func (w *warden) counts(v *version) bool {
	return slices.ContainsFunc(w.together, func(p *installed) bool { return p.code == nil || p.code.Lists(v.Kind()) })
}

func (e *entry) ruling() catalog.Ruling {
	ruling := catalog.Ruling{ID: e.wanted.ID, Refusal: e.refusal}
	if e.enforced != nil {
		ruling.Instead = e.enforced.spec
	}
	return ruling
}

// judgeEach gives versions, of different resources, their objections.
func (w *warden) judgeEach(versions []*version) {
	slices.SortFunc(versions, func(a, b *version) int { return a.ID.Compare(b.ID) })
	for _, p := range w.each {
		if listed := slices.DeleteFunc(slices.Clone(versions), func(v *version) bool { return !p.code.Lists(v.Kind()) }); len(listed) > 0 {
			w.blame(p, listed)
		}
	}
}

// blame judges versions at once, and then by halves if a finding does not name its resource.
func (w *warden) blame(p *installed, versions []*version) {
	outcome := p.code.Judge(w.show(versions), lang.EachResource)
	found := objections(p, outcome)
	general := func(o objection) bool { return slices.Contains(w.errors, o) }
	nameless := slices.ContainsFunc(found, func(o objection) bool { return o.Resource == resource.ID{} && !general(o) })
	if nameless && !outcome.Exhausted && len(versions) > 1 {
		w.blame(p, versions[:len(versions)/2])
		w.blame(p, versions[len(versions)/2:])
		return
	}
	for n, o := range found {
		i, named := slices.BinarySearchFunc(versions, o.Resource, func(v *version, id resource.ID) int { return v.ID.Compare(id) })
		// An error of the policy's own stops changes, and does not stop what is enforced already.
		own := general(o) || outcome.Exhausted && n == len(found)-1
		if named && !own {
			versions[i].objections = append(versions[i].objections, o)
			continue
		}
		for _, v := range versions {
			if !own || !v.incumbent {
				v.objections = append(v.objections, o)
			}
		}
	}
}

func (w *warden) show(versions []*version) lang.PolicyWorld {
	w.judged += len(versions)
	resources := make([]*view.Resource, len(versions))
	for i, v := range versions {
		resources[i] = v.Resource
	}
	return w.world(resources)
}

// refusal words the objections to a resource.
func refusal(id resource.ID, all []objection) *diag.Diagnostic {
	const most = 5
	var d diag.Diagnostic
	var parts []string
	for _, o := range all[:min(len(all), most)] {
		parts = append(parts, "policy "+o.policy.name+": "+o.text(id))
		if !o.Span.IsZero() && !o.Error {
			d.Notes = append(d.Notes, diag.Note{Span: o.Span, Message: "the rule is here"})
		}
	}
	if len(all) > most {
		parts = append(parts, fmt.Sprintf("%d more rules", len(all)-most))
	}
	d.Message = strings.Join(parts, "; and by ")
	return &d
}

// text names the finding's resource, unless that is the one in hand.
func (o objection) text(about resource.ID) string {
	if o.Resource == about || o.Resource == (resource.ID{}) {
		return o.Message
	}
	return o.Resource.String() + ": " + o.Message
}
