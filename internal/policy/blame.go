package policy

import (
	"fmt"
	"slices"
	"strings"

	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/resource"
)

// mostExhaustions is how many resources of one review may use up a policy's budget before the others fail with them.
const mostExhaustions = 3

// judgeEach gives versions, of different resources, their objections.
func (w *warden) judgeEach(versions []*version) {
	slices.SortFunc(versions, byID)
	for _, p := range w.each {
		w.blame(p, slices.DeleteFunc(slices.Clone(versions), func(v *version) bool { return !p.lists(v) }), new(int))
	}
	for _, v := range versions {
		if !w.counts(v) {
			v.Forget()
		}
	}
}

// blame judges versions at once, and then by halves if a finding does not name its resource.
func (w *warden) blame(p *installed, versions []*version, exhaustions *int) {
	if len(versions) == 0 {
		return
	}
	outcome := p.code.Judge(w.show(versions), lang.EachResource)
	found := objections(p, outcome)
	if outcome.Exhausted && !w.isGeneral(found[len(found)-1]) {
		w.blameExhaustion(found[len(found)-1], versions, exhaustions)
		return
	}
	if len(versions) > 1 && slices.ContainsFunc(found, func(o objection) bool { return o.Resource == resource.ID{} && !w.isGeneral(o) }) {
		w.blame(p, versions[:len(versions)/2], exhaustions)
		w.blame(p, versions[len(versions)/2:], exhaustions)
		return
	}
	for _, o := range found {
		if i, named := search(versions, o.Resource); named {
			versions[i].objections = append(versions[i].objections, o)
			continue
		}
		// An error that no resource causes stops changes, and not what is enforced already.
		for _, v := range versions {
			if !v.incumbent || !w.isGeneral(o) {
				v.objections = append(v.objections, o)
			}
		}
	}
}

func (w *warden) isGeneral(o objection) bool { return slices.Contains(w.errors, o) }

// blameExhaustion judges the others again without the resource at which the budget ran out.
func (w *warden) blameExhaustion(o objection, versions []*version, exhaustions *int) {
	*exhaustions++
	if i, named := search(versions, o.Resource); named && *exhaustions <= mostExhaustions {
		versions[i].objections = append(versions[i].objections, o)
		w.blame(o.policy, slices.Concat(versions[:i], versions[i+1:]), exhaustions)
		return
	}
	for _, v := range versions {
		v.objections = append(v.objections, o)
	}
}

func search(versions []*version, id resource.ID) (i int, found bool) {
	return slices.BinarySearchFunc(versions, id, func(v *version, id resource.ID) int { return v.ID.Compare(id) })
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
