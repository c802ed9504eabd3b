package collect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tend/internal/model/confine"
	"tend/internal/model/decl"
	"tend/internal/model/posted"
	"tend/internal/model/value"
	"tend/resource"
)

// settle declares what the offers of one name come to. Where all are refused,
// or they disagree, the resource is held: it is neither changed nor undone.
func (c *collector) settle(changes []decl.Change, key string) []decl.Change {
	named := c.names[key]
	var accepted, refused []*offer
	for _, exporter := range slices.Sorted(maps.Keys(named.offers)) {
		o := named.offers[exporter]
		if o.verdict == nil {
			o.verdict = c.judge(o)
		}
		switch {
		case o.verdict.refused != nil:
			refused = append(refused, o)
			continue
		case !o.verdict.ignored:
			accepted = append(accepted, o)
		}
		changes = o.refusal.put(changes, nil)
	}
	var statement *decl.Statement
	switch {
	case accepted != nil:
		statement = c.merge(accepted)
	case refused != nil && confine.CheckName(c.kind, key) == nil:
		statement = c.statement(refused[:1], posted.Export{}, refused[0].verdict.refused)
		changes, refused = refused[0].refusal.put(changes, nil), refused[1:]
	}
	for _, o := range refused {
		changes = o.refusal.put(changes, &decl.Statement{Live: true, Hold: &decl.Hold{Cause: o.verdict.refused}})
	}
	if len(named.offers) == 0 {
		delete(c.names, key)
	}
	if c.current && statement == nil && named.statement != nil {
		c.set.vanished = append(c.set.vanished, named.statement.Resource.ID)
	}
	return named.put(changes, statement)
}

// merge takes only equal fields, since otherwise one node could add to another's export.
func (c *collector) merge(offers []*offer) *decl.Statement {
	first := offers[0]
	merged := posted.Export{Fields: first.verdict.Fields}
	for _, o := range offers {
		merged.Tags, merged.Edges = append(merged.Tags, o.verdict.Tags...), append(merged.Edges, o.verdict.Edges...)
	}
	for _, o := range offers {
		if field := firstDifference(merged.Fields, o.verdict.Fields); field != "" {
			ours, _ := merged.Fields.Field(field)
			theirs, _ := o.verdict.Fields.Field(field)
			return c.statement(offers, posted.Export{Edges: merged.Edges}, c.foreign("conflicting exports of %s: %s is %s from %s, but %s from %s",
				resource.ID{Kind: c.Kind, Name: o.Name}, field, ours, first.Node, theirs, o.Node))
		}
	}
	return c.statement(offers, merged, nil)
}

// firstDifference names a field in which two records differ, or is empty.
func firstDifference(a, b value.Value) string {
	for _, field := range slices.Concat(a.Entries(), b.Entries()) {
		x, _ := a.Get(field.Key)
		if y, _ := b.Get(field.Key); value.Compare(x, y) != 0 {
			return field.Key.Str()
		}
	}
	return ""
}

func (c *collector) statement(offers []*offer, export posted.Export, hold *value.Unknown) *decl.Statement {
	self := value.Ref{ID: resource.ID{Kind: c.Kind, Name: offers[0].Name}}
	statement := &decl.Statement{Live: true, Resource: &decl.Resource{
		ID: self.ID, Span: c.Span, Within: c.Within, Reads: c.Reads, Fields: c.fields(export), Exporter: exporters(offers),
	}}
	if hold != nil {
		statement.Hold = &decl.Hold{Cause: hold}
	}
	for _, edge := range c.edges {
		if edge.From == (value.Ref{}) {
			edge.From = self
		} else {
			edge.To = self
		}
		statement.Edges = append(statement.Edges, edge)
	}
	for _, exported := range export.Edges {
		// The exporter cannot know what its collectors declare.
		edge := decl.Edge{From: self, To: value.Ref{ID: exported.Other, Optional: true}, Refresh: exported.Field != "before", Span: c.Span}
		if exported.Field == "subscribe" {
			edge.From, edge.To = edge.To, edge.From
		}
		statement.Edges = append(statement.Edges, edge)
	}
	return statement
}

// fields joins the collector's fields and an export's. Tags add up.
func (c *collector) fields(export posted.Export) []decl.Field {
	fields := slices.Clone(c.Fields)
	for _, field := range export.Fields.Entries() {
		fields = append(fields, decl.Field{Name: field.Key.Str(), Value: field.Value, Span: c.Span})
	}
	if len(export.Tags) == 0 {
		return fields
	}
	if decl.Find(fields, "tags") == nil {
		fields = append(fields, decl.Field{Name: "tags", Span: c.Span})
	}
	tags := decl.Find(fields, "tags")
	tags.Value = value.Strs(slices.Compact(slices.Sorted(slices.Values(append(decl.Texts(tags.Value), export.Tags...)))))
	return fields
}

func exporters(offers []*offer) string {
	const mostNamed = 3
	var names []string
	for _, o := range offers[:min(len(offers), mostNamed)] {
		names = append(names, o.Node)
	}
	if more := len(offers) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}
