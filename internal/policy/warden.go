package policy

import (
	"cmp"
	"errors"
	"slices"

	"tend/internal/catalog"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/view"
	"tend/resource"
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
	standIns *standIns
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
// It keeps files in stateDir, unless that is empty.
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
	if w.standIns = openStandIns(stateDir); w.together == nil && w.errors == nil {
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
func (w *warden) Review(proposals []catalog.Proposal, waiting bool) (review catalog.Review) {
	if len(w.entries) == 0 && slices.ContainsFunc(proposals, func(p catalog.Proposal) bool { return p.Last != nil }) {
		// The engine is running, so nothing that had room is still on its way.
		w.ledger.release(false)
		w.standIns.forgetCollected()
	}
	var changed []*entry
	var unjudged, earlier []*version
	for _, p := range proposals {
		if p.Wanted == nil {
			if w.drop(p.ID) {
				review.Rulings = append(review.Rulings, catalog.Ruling{ID: p.ID})
			}
			continue
		}
		if w.entries[p.ID] == nil {
			if last := cmp.Or(p.Last, w.standIns.recall(w.kinds, p)); last != nil && !p.Unchanged {
				earlier = append(earlier, w.version(p, last, true))
			}
		}
		e, isNew := w.want(p)
		if changed = append(changed, e); isNew {
			unjudged = append(unjudged, e.wanted)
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
	for _, e := range changed {
		review.Rulings = append(review.Rulings, e.ruling())
		w.standIns.note(e.wanted.ID, e.standIn())
	}
	if !waiting {
		w.standIns.stopWaiting()
	}
	w.ledger.stale = w.ledger.stale || w.errors != nil && review.Rulings != nil
	for _, o := range slices.Concat(w.errors, w.standing) {
		review.Breaches = append(review.Breaches, diag.Errorf(o.Span, "policy %s fails, so undo and purge wait: %s", o.policy.name, o.text(resource.ID{})))
	}
	return review
}

// want notes a proposal, and reports whether its spec has yet to be judged.
func (w *warden) want(p catalog.Proposal) (e *entry, isNew bool) {
	if e = w.entries[p.ID]; e == nil {
		e = &entry{}
		w.entries[p.ID] = e
	} else if p.Last == nil && !p.Unchanged {
		w.vacate(e)
	}
	switch {
	case e.wanted.is(p):
	case e.enforced.is(p):
		e.wanted = e.enforced
	default:
		e.wanted, isNew = w.version(p, p.Wanted, p.Unchanged), true
	}
	return e, isNew
}

// drop reports whether there was such an entry.
func (w *warden) drop(id resource.ID) bool {
	e := w.entries[id]
	if e != nil {
		w.vacate(e)
		delete(w.entries, id)
		delete(w.unseated, e)
		w.standIns.note(id, nil)
	}
	return e != nil
}

func (v *version) is(p catalog.Proposal) bool {
	return v != nil && v.spec == p.Wanted && v.Exporter == p.Exporter
}

func (w *warden) version(p catalog.Proposal, spec *desired.Spec, incumbent bool) *version {
	v := &version{spec: spec, Resource: view.New(cmp.Or(p.Kinds, w.kinds), view.Declared{ID: p.ID, Fields: spec.Fields, Common: spec.CommonFields, Exporter: p.Exporter})}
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
	return slices.ContainsFunc(w.together, func(p *installed) bool { return p.lists(v) })
}

func (p *installed) lists(v *version) bool { return p.code == nil || p.code.Lists(v.Kind()) }

func (e *entry) ruling() catalog.Ruling {
	ruling := catalog.Ruling{ID: e.wanted.ID, Refusal: e.refusal}
	if e.enforced != nil {
		ruling.Instead = e.enforced.spec
	}
	return ruling
}

// standIn gives what is enforced in place of a spec that is refused, or nil.
func (e *entry) standIn() *version {
	if e.refusal == nil {
		return nil
	}
	return e.enforced
}

// Save writes what has changed.
func (w *warden) Save() error { return errors.Join(w.saveLedger(), w.standIns.save()) }

func (w *warden) show(versions []*version) lang.PolicyWorld {
	w.judged += len(versions)
	resources := make([]*view.Resource, len(versions))
	for i, v := range versions {
		resources[i] = v.Resource
	}
	return w.world(resources)
}
