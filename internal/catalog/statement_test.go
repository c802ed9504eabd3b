package catalog

import (
	"strings"
	"testing"

	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

func TestALaterDisagreementPointsAtTheFirstDeclaration(t *testing.T) {
	kinds, file := testKinds(t), &diag.File{Name: "main.tend"}
	at := func(start int32) diag.Span { return diag.Span{File: file, Start: start, End: start + 1} }
	first := func(from *value.Origin) []decl.Change {
		s := declare("/a", decl.Field{Name: "text", Value: value.Str("a").WithOrigin(from), Span: at(2)}, decl.Field{Name: "audit", Value: value.Bool(true), Span: at(3)})
		s.Resource.Span = at(1)
		return []decl.Change{{Site: &decl.Site{}, Statement: s}}
	}
	// The second reload keeps the spec, though its value has moved.
	var c *Catalog
	for _, from := range []*value.Origin{{File: "old.yaml"}, {File: "old.yaml"}, {File: "new.yaml"}} {
		c = New(kinds, c)
		c.Apply(first(from))
		c.Commit()

		second, site := declare("/a", field("audit", value.Bool(false)), field("text", value.Str("b"))), &decl.Site{}
		second.Resource.Span, second.Resource.Fields[0].Span, second.Resource.Fields[1].Span = at(10), at(11), at(12)
		c.Apply([]decl.Change{{Site: site, Statement: second}})
		c.Commit()
		troubles := c.Troubles()
		if len(troubles) != 2 {
			t.Fatalf("got %+v, want two disagreements", troubles)
		}
		if audit, text := troubles[0].Cause.Notes[0], troubles[1].Cause.Notes[0]; audit.Span != at(3) || text.Span != at(2) || !strings.Contains(text.Message, from.File) {
			t.Errorf("got the notes %+v and %+v", audit, text)
		}
		c.Apply([]decl.Change{{Site: site}})
		if c.Commit(); c.Troubled() || c.Declaration(thingID("/a")).Span != at(1) {
			t.Errorf("without the second it has %+v, and is declared at %+v", c.Troubles(), c.Declaration(thingID("/a")).Span)
		}
	}
}

func TestAHoldNamesTheReferenceThatIsStillMissing(t *testing.T) {
	c, s := New(testKinds(t), nil), declare("/a")
	s.Edges = []decl.Edge{arrow(thingID("/b"), thingID("/a")), arrow(thingID("/c"), thingID("/a"))}
	c.Apply([]decl.Change{{Site: &decl.Site{}, Statement: s}})
	for _, missing := range []string{"/b", "/c"} {
		c.Commit()
		if node, _ := c.Published(thingID("/a")); node.Hold == nil || !strings.Contains(node.Hold.Message, missing) {
			t.Fatalf("got the hold %v, want one for %s", node.Hold, missing)
		}
		c.Apply([]decl.Change{{Site: &decl.Site{}, Statement: declare(missing)}})
	}
	c.Commit()
	if node, _ := c.Published(thingID("/a")); node.Hold != nil || c.Troubled() {
		t.Errorf("it is still held, by %v", node.Hold)
	}
}
