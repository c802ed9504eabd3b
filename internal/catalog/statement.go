package catalog

import (
	"slices"

	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

// statement is a decl.Statement in the catalog.
//
// Most resources have one declaration, and their spec says nearly all that it does. Such a
// statement is folded: it lets go of its decl.Resource, and makes one again when that is asked for.
type statement struct {
	// Statement has no Resource once it is folded.
	*decl.Statement
	site *decl.Site

	// spec, within and layout are set once it is folded.
	spec   *desired.Spec
	within *decl.Resource
	layout *layout

	// committed is set once a Commit has included it; only then is it worth retaining.
	committed bool
	// retained is set while it counts only because a hold keeps it.
	retained bool
}

// layout says where a declaration is written. The rounds of a loop share one.
type layout struct {
	span diag.Span
	// fields follows the spec's Fields, and then its CommonFields.
	fields []diag.Span
}

// IndexKey has statements found by their sites.
func (s *statement) IndexKey() *decl.Site { return s.site }

// declares reports whether the statement has a resource or a component instance.
func (s *statement) declares() bool { return s.spec != nil || s.Statement.Resource != nil }

func (s *statement) isComponent() bool {
	return s.Statement.Resource != nil && s.Statement.Resource.Component
}

func (s *statement) isGuest() bool { return s.exporter() != "" }

func (s *statement) exporter() string {
	if s.Statement.Resource == nil {
		return ""
	}
	return s.Statement.Resource.Exporter
}

func (s *statement) reads() []string {
	if s.Statement.Resource == nil {
		return nil
	}
	return s.Statement.Resource.Reads
}

func (s *statement) id() resource.ID { return s.header().ID }

func (s *statement) span() diag.Span {
	if s.spec != nil {
		return s.layout.span
	}
	return s.Statement.Resource.Span
}

// header gives the resource, perhaps without its fields. It is zero if there is none.
func (s *statement) header() decl.Resource {
	switch {
	case s.spec != nil:
		return decl.Resource{ID: resource.ID{Kind: s.spec.Kind.Name, Name: s.spec.Name}, Span: s.layout.span, Within: s.within}
	case s.Statement.Resource != nil:
		return *s.Statement.Resource
	}
	return decl.Resource{}
}

func (s *statement) withoutFields() *decl.Resource {
	r := s.header()
	r.Fields = nil
	return &r
}

// Resource gives what the statement declares, or nil. It hides the field of that name, which folding empties.
func (s *statement) Resource() *decl.Resource {
	if s.spec == nil {
		return s.Statement.Resource
	}
	r := s.header()
	r.Fields = make([]decl.Field, len(s.layout.fields))
	for i, span := range s.layout.fields {
		field := fieldAt(s.spec, i)
		r.Fields[i] = decl.Field{Name: field.Key.Str(), Value: field.Value, Span: span}
	}
	return &r
}

func fieldCount(spec *desired.Spec) int { return spec.Fields.Len() + spec.CommonFields.Len() }

func fieldAt(spec *desired.Spec, i int) *value.Entry {
	own := spec.Fields.Entries()
	if i < len(own) {
		return &own[i]
	}
	return &spec.CommonFields.Entries()[i-len(own)]
}

// folder has what folded statements share.
type folder struct {
	// plain and live stand for the statements that declare a resource and no more.
	plain, live *decl.Statement
	// recent is indexed by a hash of where the declaration starts.
	recent  [61]*layout
	scratch []diag.Span
}

// fold has a statement keep only what it says beyond spec, if that is little. spec is what it asks for.
func (f *folder) fold(s *statement, spec *desired.Spec) {
	r := s.Statement.Resource
	if r == nil || s.Hold != nil || len(r.Reads) > 0 || r.Exporter != "" || len(r.Fields) != fieldCount(spec) {
		return
	}
	f.scratch = f.scratch[:0]
	for i := range r.Fields {
		kept := fieldAt(spec, i)
		// A spec lasts for as long as its values are equal, so it may have them from another place.
		declared := decl.Find(r.Fields, kept.Key.Str())
		if declared == nil || !declared.Value.Origin().Equal(kept.Value.Origin()) {
			return
		}
		f.scratch = append(f.scratch, declared.Span)
	}
	recent := &f.recent[int(r.Span.Start)%len(f.recent)]
	if *recent == nil || (*recent).span != r.Span || !slices.Equal((*recent).fields, f.scratch) {
		*recent = &layout{r.Span, slices.Clone(f.scratch)}
	}
	s.spec, s.within, s.layout = spec, r.Within, *recent
	switch {
	case len(s.Edges) > 0:
		s.Statement = &decl.Statement{Edges: s.Edges, Live: s.Live}
	case s.Live:
		s.Statement = f.live
	default:
		s.Statement = f.plain
	}
}
