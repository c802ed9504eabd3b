package catalog

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"tend/internal/model/core"
	"tend/internal/model/decl"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// thing owns the path that it is named after, or with edit set, edits that file.
type thing struct {
	Path   string `tend:"path,name,path"`
	Text   string `tend:"text" enum:"a,b"`
	Edit   string `tend:"edit"`
	Follow string `tend:"follow"`
	Absent bool   `tend:"absent"`
	Purge  bool   `tend:"purge"`
}

func (*thing) Check(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{}, nil
}

func (t *thing) Relations() resource.Relations {
	if t.Edit != "" {
		return resource.Relations{Edits: []resource.Claim{resource.Content(t.Edit)}, Needs: []resource.Claim{resource.Path(t.Edit)}}
	}
	r := resource.Relations{Owns: []resource.Claim{resource.Path(t.Path)}, Needs: []resource.Claim{resource.Path(path.Dir(t.Path))}, Absent: t.Absent}
	if t.Purge {
		r.Owns = append(r.Owns, core.Undeclared(t.Path))
	}
	r.Follows = []resource.Claim{resource.Path(t.Follow)}
	if t.Text != "" {
		r.Owns = append(r.Owns, resource.Content(t.Path))
	}
	return r
}

func testKinds(t *testing.T) *schema.Set {
	t.Helper()
	kinds, err := schema.NewSet(resource.Kind{Name: "thing", New: func() resource.Spec { return &thing{} }})
	if err != nil {
		t.Fatal(err)
	}
	return kinds
}

func thingID(name string) resource.ID { return resource.ID{Kind: "thing", Name: name} }

func declare(name string, fields ...decl.Field) *decl.Statement {
	return &decl.Statement{Resource: &decl.Resource{ID: thingID(name), Fields: fields}}
}

func field(name string, v value.Value) decl.Field { return decl.Field{Name: name, Value: v} }

func arrow(from, to resource.ID) decl.Edge {
	return decl.Edge{From: value.Ref{ID: from}, To: value.Ref{ID: to}}
}

func openHold() *decl.Statement {
	return &decl.Statement{Hold: &decl.Hold{Cause: value.Unknownf(value.Unavailable, "gone"), MayDeclare: func(resource.ID) bool { return true }}}
}

// outline lists a graph's nodes and edges. A held node's spec depends on the past, and is left out.
func outline(g *desired.Graph) string {
	var lines []string
	for _, node := range g.Nodes() {
		line := fmt.Sprint(node.Key.Name, " purgeable=", node.Value.Purgeable)
		if node.Value.Hold != nil {
			line = node.Key.Name + " held"
		} else if node.Value.Spec != nil {
			line += " " + node.Value.Spec.Fields.String()
		}
		lines = append(lines, line)
		for _, edge := range node.Out() {
			lines = append(lines, fmt.Sprintf("%s -> %s %+v", node.Key, edge.To.Key, edge.Value))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func randomStatement(random *rand.Rand, at diag.Span) *decl.Statement {
	paths := []string{"/a", "/a/b", "/a/b/c", "/a/d", "/e", "/e/f", "/g", "/h"}
	pick := func() string { return paths[random.IntN(len(paths))] }
	group := func() resource.ID { return resource.ID{Kind: "group", Name: fmt.Sprint(random.IntN(2))} }
	s := declare(pick())
	s.Resource.Span = at
	switch random.IntN(16) {
	case 0:
		return &decl.Statement{Edges: []decl.Edge{arrow(thingID(pick()), thingID(pick()))}}
	case 1:
		return &decl.Statement{Edges: []decl.Edge{arrow(group(), group())}}
	case 2, 3:
		s.Resource.ID, s.Resource.Component = group(), true
	case 4, 5:
		s.Resource.Within = &decl.Resource{ID: group(), Component: true}
	case 6:
		s.Edges = []decl.Edge{{From: value.Ref{ID: s.Resource.ID}, To: value.Ref{ID: thingID(pick()), Optional: random.IntN(2) == 0}, Refresh: true}}
	case 7:
		s.Resource.Reads = []string{pick()}
	case 8:
		s.Resource.Fields = []decl.Field{field("absent", value.Bool(true))}
	case 9:
		s.Resource.Fields = []decl.Field{field("purge", value.Bool(true))}
	case 10:
		s.Resource.ID.Name, s.Resource.Fields = fmt.Sprint("/edit", at.Start), []decl.Field{field("edit", value.Str(pick()))}
	case 11:
		s.Resource.Fields = []decl.Field{field("auto_edges", value.Bool(false))}
	case 12, 13:
		// One value for each name, as the edges of declarations that disagree depend on their order.
		next := paths[(slices.Index(paths, s.Resource.ID.Name)+2)%len(paths)]
		s.Resource.Fields = []decl.Field{field("follow", value.Str(next))}
	default:
		s.Resource.Fields = []decl.Field{field("text", value.Str("a"))}
	}
	return s
}

func TestIncrementalChangesEqualAFreshBuild(t *testing.T) {
	kinds, file := testKinds(t), &diag.File{Name: "test"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		sites := make([]*decl.Site, 10)
		for i := range sites {
			sites[i] = &decl.Site{Key: fmt.Sprint(i)}
		}
		c, engine, current := New(kinds, nil), &desired.Graph{}, map[*decl.Site]*decl.Statement{}
		for round := range 30 {
			for range 1 + random.IntN(3) {
				i := random.IntN(len(sites))
				if current[sites[i]] = nil; random.IntN(4) > 0 {
					current[sites[i]] = randomStatement(random, diag.Span{File: file, Start: int32(i)})
				}
				c.Apply([]decl.Change{{Site: sites[i], Statement: current[sites[i]]}})
			}
			if random.IntN(4) == 0 {
				// A reload instead.
				c = New(kinds, c)
				c.Apply(changesOf(sites, current))
			}
			engine.Apply(c.Commit())
			fresh := New(kinds, nil)
			for site, statement := range current {
				fresh.Apply([]decl.Change{{Site: site, Statement: statement}})
			}
			fresh.Commit()
			if got, want := outline(engine), outline(fresh.Graph()); got != want || outline(c.Graph()) != want || c.Troubled() != fresh.Troubled() {
				t.Fatalf("seed %d, round %d:\n%s\nwant:\n%s", seed, round, got, want)
			}
			if len(engine.Sorted()) != len(engine.Nodes()) {
				t.Fatalf("seed %d, round %d: a cycle reached the engine:\n%s", seed, round, outline(engine))
			}
		}
		requireEmptiable(t, c, slices.Collect(maps.Keys(current)))
	}
}

func changesOf(sites []*decl.Site, current map[*decl.Site]*decl.Statement) (changes []decl.Change) {
	for _, site := range sites {
		changes = append(changes, decl.Change{Site: site, Statement: current[site]})
	}
	return changes
}

func requireEmptiable(t *testing.T, c *Catalog, sites []*decl.Site) {
	t.Helper()
	for _, site := range sites {
		c.Apply([]decl.Change{{Site: site}})
	}
	c.Commit()
	if left := len(c.mentioned.Nodes()) + c.statements.Len() + len(c.reads) + len(c.invalid) + len(c.cycles) + len(c.claims) + len(c.superseded) + len(c.tangled); left > 0 || c.Troubled() {
		t.Fatalf("an emptied catalog still holds %d things", left)
	}
}

func TestFollowingGivesWayToACycle(t *testing.T) {
	c, follower, other := New(testKinds(t), nil), &decl.Site{}, &decl.Site{}
	c.Apply([]decl.Change{
		{Site: follower, Statement: declare("/a", field("follow", value.Str("/b")))},
		{Site: other, Statement: declare("/b")},
	})
	if delta := c.Commit(); len(delta.Linked) != 1 || delta.Linked[0].From != thingID("/b") || delta.Linked[0].Value.ReadsOnly {
		t.Fatalf("got %+v, want /b before /a", delta.Linked)
	}
	reversed := declare("/b")
	reversed.Edges = []decl.Edge{arrow(thingID("/a"), thingID("/b"))}
	c.Apply([]decl.Change{{Site: other, Statement: reversed}})
	if delta := c.Commit(); len(delta.Unlinked) != 1 || len(delta.Linked) != 1 || c.Troubled() {
		t.Errorf("got %+v and %+v, want the edge turned round and no fault", delta, c.Troubles())
	}
}

func TestAHoldKeepsWhatWasCommitted(t *testing.T) {
	kinds := testKinds(t)
	loop := &decl.Site{Key: "loop"}
	kept, passing := &decl.Site{Parent: loop, Key: "kept"}, &decl.Site{Parent: loop, Key: "passing"}
	c := New(kinds, nil)
	c.Apply([]decl.Change{{Site: kept, Statement: declare("/kept")}})
	c.Commit()

	c.Apply([]decl.Change{{Site: passing, Statement: declare("/passing")}})
	c.Apply([]decl.Change{{Site: kept}, {Site: passing}, {Site: loop, Statement: openHold()}})
	if delta := c.Commit(); !delta.IsEmpty() || !c.Incomplete() {
		t.Fatalf("a hold changed the graph by %+v", delta)
	}

	reloaded, sameLoop := New(kinds, c), &decl.Site{Key: "loop"}
	reloaded.Apply([]decl.Change{{Site: sameLoop, Statement: openHold()}})
	reloaded.Inherit()
	if delta := reloaded.Commit(); !delta.IsEmpty() {
		t.Fatalf("a reload during the hold changed the graph by %+v", delta)
	}

	reloaded.Apply([]decl.Change{{Site: sameLoop}})
	if delta := reloaded.Commit(); !slices.Equal(delta.Removed, []resource.ID{thingID("/kept")}) || reloaded.Incomplete() {
		t.Fatalf("the end of the hold gave %+v", delta)
	}
}

func TestAFaultKeepsTheLastGoodSpec(t *testing.T) {
	c, site := New(testKinds(t), nil), &decl.Site{}
	c.Apply([]decl.Change{{Site: site, Statement: declare("/a", field("text", value.Str("a")))}})
	good := c.Commit().Put[0].Value

	c.Apply([]decl.Change{{Site: site, Statement: declare("/a", field("text", value.Str("hunter2").Conceal()))}})
	held := c.Commit().Put[0].Value
	if held.Spec != good.Spec || held.Hold == nil || strings.Contains(held.Hold.Message, "hunter2") {
		t.Errorf("got %+v, want the earlier spec, held, and no secret", held)
	}
}

func TestOneChangeAmongManyPublishesOnlyThat(t *testing.T) {
	c := New(testKinds(t), nil)
	changes := []decl.Change{{Site: &decl.Site{}, Statement: declare("/dir")}}
	for i := range 1000 {
		changes = append(changes, decl.Change{Site: &decl.Site{}, Statement: declare(fmt.Sprint("/dir/", i), field("text", value.Str("a")))})
	}
	c.Apply(changes)
	if delta := c.Commit(); len(delta.Linked) != 1000 {
		t.Fatalf("got %d inferred edges, want 1000", len(delta.Linked))
	}
	c.Apply([]decl.Change{{Site: changes[1].Site, Statement: declare("/dir/0", field("text", value.Str("b")))}})
	if work := len(c.touched) + len(c.uninferred) + len(c.relinked); work != 1 {
		t.Errorf("one change left %d things to look at", work)
	}
	if delta := c.Commit(); len(delta.Put) != 1 || len(delta.Linked)+len(delta.Unlinked) != 0 {
		t.Errorf("got %+v", delta)
	}
}
