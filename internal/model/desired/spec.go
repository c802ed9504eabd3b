package desired

import (
	"iter"
	"slices"
	"strings"

	"tend/internal/model/core"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// Spec is one resource's desired state. It never changes, so its pointer is its version.
type Spec struct {
	*Traits
	Name string
	// Fields is a record of the kind's fields, or null if only the name has ever been known.
	Fields value.Value
	// Ordinal orders the steps of a batch. It follows the order in which resources were declared.
	Ordinal int
}

// Traits is the part of a spec that is the same for many resources, which share it.
type Traits struct {
	Kind *schema.Kind
	// CommonFields is the record that Common was decoded from.
	CommonFields value.Value
	Common       *schema.Common
	Relations    Relations
	Scheduling   resource.Scheduling
	// Fault is set if the kind panicked when it was asked for those two.
	Fault error
}

// Relations is a resource.Relations with the resource's name taken out. Spec.Claims puts it back.
type Relations struct {
	Absent, Tree, Link, Purges bool
	claims                     []claim
}

// Verb tells which list of a resource.Relations a claim is in.
type Verb uint8

// The verbs, in the order in which Claims gives them.
const (
	Owns Verb = iota
	Edits
	Makes
	Needs
	Follows
)

// Provides reports whether the resource brings about what it claims, as opposed to waiting for it.
func (v Verb) Provides() bool { return v <= Makes }

// claim has a Name only if it is on something other than the resource's own name or folder.
type claim struct {
	resource.Claim
	verb     Verb
	onFolder bool
}

func folderOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 0)] }

// Known reports whether there is a state to enforce.
func (s *Spec) Known() bool { return s != nil && !s.Fields.IsNull() }

// Claims gives all that the resource provides and needs. A nil spec has none.
func (s *Spec) Claims() iter.Seq2[Verb, resource.Claim] {
	return func(yield func(Verb, resource.Claim) bool) {
		if s == nil {
			return
		}
		for _, c := range s.Relations.claims {
			if c.onFolder {
				c.Name = folderOf(s.Name)
			} else if c.Name == "" {
				c.Name = s.Name
			}
			if !yield(c.verb, c.Claim) {
				return
			}
		}
	}
}

// SameRelations reports whether two specs of one resource bear on others in the same way.
func (s *Spec) SameRelations(other *Spec) bool { return s.Relations.equal(&other.Relations) }

func (r *Relations) equal(other *Relations) bool {
	return r.Absent == other.Absent && r.Tree == other.Tree && r.Link == other.Link && r.Purges == other.Purges && slices.Equal(r.claims, other.claims)
}

// Owns lists what no other resource may own or edit.
func (s *Spec) Owns() (owned []resource.Claim) {
	for verb, claim := range s.Claims() {
		if verb == Owns {
			owned = append(owned, claim)
		}
	}
	return owned
}

// Paths lists the paths that the resource provides.
func (s *Spec) Paths() (paths []string) {
	for verb, claim := range s.Claims() {
		if verb.Provides() && claim.IsPath() && (len(paths) == 0 || paths[len(paths)-1] != claim.Name) {
			paths = append(paths, claim.Name)
		}
	}
	return paths
}

// Maker makes specs, and has each share its traits with a recent one that is like it. The zero Maker is ready for use.
type Maker struct {
	// recent has the most recently used first.
	recent  [32]*Traits
	scratch []claim
}

// Make gives the spec of a decoded resource, with no Fields or Ordinal yet. common is what commonFields decodes to.
func (m *Maker) Make(kind *schema.Kind, name string, decoded resource.Spec, commonFields value.Value, common *schema.Common) *Spec {
	var r resource.Relations
	var scheduling resource.Scheduling
	if fault := schema.Guard(func() error { r, scheduling = schema.Traits(decoded); return nil }); fault != nil {
		return &Spec{Name: name, Traits: &Traits{Kind: kind, CommonFields: commonFields, Common: common, Fault: fault}}
	}
	m.scratch = m.scratch[:0]
	for verb, list := range [...][]resource.Claim{Owns: r.Owns, Edits: r.Edits, Makes: r.Makes, Needs: r.Needs, Follows: r.Follows} {
		for _, full := range list {
			c := claim{Claim: full, verb: Verb(verb), onFolder: full.Name == folderOf(name)}
			if c.onFolder || c.Name == name {
				c.Name = ""
			}
			m.scratch = append(m.scratch, c)
		}
	}
	relations := Relations{Absent: r.Absent, Tree: r.Tree, Link: r.Link, Purges: core.Purges(r), claims: m.scratch}
	return &Spec{Name: name, Traits: m.share(Traits{kind, commonFields, common, relations, scheduling, nil})}
}

func (m *Maker) share(wanted Traits) (traits *Traits) {
	i := slices.IndexFunc(m.recent[:], func(t *Traits) bool {
		return t != nil && t.Kind == wanted.Kind && t.Relations.equal(&wanted.Relations) &&
			t.Scheduling == wanted.Scheduling && value.Identical(t.CommonFields, wanted.CommonFields)
	})
	if i >= 0 {
		traits = m.recent[i]
	} else {
		i, traits = len(m.recent)-1, new(wanted)
		traits.Relations.claims = slices.Clone(traits.Relations.claims)
	}
	copy(m.recent[1:], m.recent[:i])
	m.recent[0] = traits
	return traits
}
