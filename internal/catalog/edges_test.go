package catalog

import (
	"context"
	"testing"

	"tend/internal/model/core"
	"tend/internal/model/decl"
	"tend/internal/model/schema"
	"tend/resource"
)

// lister needs the entries of the folder that it is named after.
type lister struct {
	Folder string `tend:"folder,name,path"`
}

func (*lister) Check(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{}, nil
}

func (l *lister) Relations() resource.Relations {
	return resource.Relations{Needs: []resource.Claim{core.Entries(l.Folder)}}
}

func TestANeedForEntriesFollowsThemAsTheyComeAndGo(t *testing.T) {
	kinds, err := schema.NewSet(testKinds(t).Kind("thing").Kind, resource.Kind{Name: "lister", New: func() resource.Spec { return &lister{} }})
	if err != nil {
		t.Fatal(err)
	}
	c, id, entry := New(kinds, nil), resource.ID{Kind: "lister", Name: "/d"}, &decl.Site{}
	c.Apply([]decl.Change{{Site: &decl.Site{}, Statement: &decl.Statement{Resource: &decl.Resource{ID: id}}}})
	c.Commit()

	c.Apply([]decl.Change{{Site: entry, Statement: declare("/d/a")}, {Site: &decl.Site{}, Statement: declare("/d/b/deep")}})
	if linked := c.Commit().Linked; len(linked) != 1 || linked[0].From != thingID("/d/a") || linked[0].To != id {
		t.Fatalf("got %+v", linked)
	}
	c.Apply([]decl.Change{{Site: entry, Statement: declare("/d/c")}})
	if linked := c.Commit().Linked; len(linked) != 1 || linked[0].From != thingID("/d/c") {
		t.Errorf("got %+v", linked)
	}
}

func TestALinkKnowsWhetherReadingIsItsOnlyReason(t *testing.T) {
	stated := arrow(thingID("/a"), thingID("/b"))
	reading := stated
	reading.Reads = true
	c, site := New(testKinds(t), nil), &decl.Site{}
	c.Apply([]decl.Change{{Site: &decl.Site{}, Statement: declare("/a")}, {Site: &decl.Site{}, Statement: declare("/b")}})
	for _, edges := range [][]decl.Edge{{reading}, {reading, stated}, {reading}} {
		c.Apply([]decl.Change{{Site: site, Statement: &decl.Statement{Edges: edges}}})
		if linked := c.Commit().Linked; len(linked) != 1 || linked[0].Value.ReadsOnly != (len(edges) == 1) {
			t.Errorf("%d edges gave %+v", len(edges), linked)
		}
	}
}
