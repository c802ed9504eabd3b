package catalog

import (
	"cmp"
	"slices"

	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// Warden decides which specs may be enforced.
type Warden interface {
	// Review is called in each Commit, with what has changed since the last, or at first with everything.
	// waiting is set while a statement waits for an input, so that more resources may be about to come.
	Review(proposals []Proposal, waiting bool) Review
	// Save stores what must outlast a restart.
	Save() error
}

// Proposal is what the engine would be told of a resource, if there were no warden.
type Proposal struct {
	ID resource.ID
	// Wanted is nil if there is nothing to enforce, and Last if the engine has nothing that it may go on with.
	Wanted, Last *desired.Spec
	// Unchanged is set if the engine has Wanted.
	Unchanged bool
	Exporter  string
	// Kinds is the program's.
	Kinds *schema.Set
}

// Review is a warden's answer.
type Review struct {
	// Rulings replace any earlier ones on the same resources.
	Rulings []Ruling
	// Breaches lists the rules that are broken though every ruling is followed. They suspend undo and purge.
	Breaches []diag.Diagnostic
}

// Ruling is a warden's decision on one resource.
type Ruling struct {
	ID resource.ID
	// Refusal is nil if what is wanted is allowed. Otherwise Instead, unless it is nil, is enforced.
	Refusal *diag.Diagnostic
	Instead *desired.Spec
}

// policing is what the catalog remembers of its warden's decisions.
type policing struct {
	warden Warden
	// unreviewed is set until the warden has been shown everything.
	unreviewed bool
	vetoes     map[*vertex]veto
	breaches   []diag.Diagnostic
}

type veto struct {
	why  *value.Unknown
	spec *desired.Spec
}

// Police has w, which may be nil, judge the whole graph at the next Commit, and every change after it.
func (c *Catalog) Police(w Warden) {
	for v := range c.vetoes {
		c.touch(v)
	}
	c.policing = policing{warden: w, unreviewed: true, vetoes: map[*vertex]veto{}}
}

// SaveRulings is for a catalog that is enforced. Call it after each Commit, before the engine is told.
func (c *Catalog) SaveRulings() error {
	if c.warden == nil {
		return nil
	}
	return c.warden.Save()
}

func (c *Catalog) consultWarden() {
	if c.warden == nil {
		return
	}
	changed := c.touched
	if c.unreviewed {
		changed, c.unreviewed = c.mentioned.Nodes(), false
	}
	proposals := make([]Proposal, 0, len(changed))
	for _, v := range changed {
		if c.kinds.Kind(v.Key.Kind) != nil {
			proposals = append(proposals, c.propose(v))
		}
	}
	review := c.warden.Review(proposals, c.waitsForInput())
	for _, ruling := range review.Rulings {
		c.follow(ruling)
	}
	c.breaches = review.Breaches
}

func (c *Catalog) propose(v *vertex) Proposal {
	p, e := Proposal{ID: v.Key, Kinds: c.kinds}, &v.Value
	if !e.declared {
		delete(c.vetoes, v)
		return p
	}
	if wanted := c.judge(v).Spec; wanted.Known() {
		last := e.lastGood()
		p.Wanted, p.Unchanged, p.Exporter = wanted, wanted == last, e.declarations[0].exporter()
		if last.Known() && c.fallback(v, wanted.Kind) == last {
			p.Last = last
		}
	}
	return p
}

func (c *Catalog) waitsForInput() bool {
	for _, s := range c.held {
		if s.Hold.Cause.Reason == value.Pending && !c.readsVetoed(s) {
			return true
		}
	}
	return false
}

// readsVetoed reports whether a held statement waits in vain, for a resource that may not run.
func (c *Catalog) readsVetoed(s *statement) bool {
	sources := c.readBy(s)
	for _, edge := range s.Edges {
		if edge.Reads {
			sources = append(sources, c.mentioned.Node(edge.From.ID))
		}
	}
	for _, path := range s.reads() {
		sources = append(sources, c.claims.writers(path)...)
	}
	return slices.ContainsFunc(sources, func(v *vertex) bool { return c.vetoes[v].why != nil })
}

func (c *Catalog) follow(ruling Ruling) {
	v := c.mentioned.Node(ruling.ID)
	if _, vetoed := c.vetoes[v]; vetoed || ruling.Refusal != nil {
		c.touch(v)
	}
	if ruling.Refusal == nil {
		delete(c.vetoes, v)
		return
	}
	declared := v.Value.first()
	why := value.Unknownf(value.Invalid, "%s is refused by %s", declared.Title(), ruling.Refusal.Message)
	why.Span, why.Notes, why.External = declared.Span, append(declared.Chain(), ruling.Refusal.Notes...), true
	spec := ruling.Instead
	if spec == nil {
		if spec = v.Value.lastGood(); spec == nil || spec.Known() {
			spec = c.nameOnly(v.Key, v.Value.spec.Kind)
		}
	}
	c.vetoes[v] = veto{why, spec}
}

// vetoed gives a node as the warden allows it.
func (c *Catalog) vetoed(v *vertex, node desired.Node) desired.Node {
	if veto, found := c.vetoes[v]; found {
		node.Spec, node.Hold = veto.spec, cmp.Or(node.Hold, veto.why)
	}
	return node
}

func (c *Catalog) policyTroubles() (troubles []Trouble) {
	for v, veto := range c.vetoes {
		troubles = append(troubles, Trouble{Cause: veto.why, Resource: v.Key})
	}
	for _, breach := range c.breaches {
		troubles = append(troubles, Trouble{Cause: &value.Unknown{Reason: value.Invalid, Diagnostic: breach, External: true}})
	}
	return troubles
}
