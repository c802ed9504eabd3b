package collect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"tend/internal/catalog"
	"tend/internal/model/decl"
	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/resources/account"
	"tend/internal/resources/exec"
	"tend/internal/resources/fs"
	"tend/internal/resources/system"
	"tend/resource"
)

// peers is a cluster that a test changes by hand. All its notices are of one kind.
type peers struct {
	known     bool
	notices   map[[2]string]fleet.Notice
	labels    map[string]map[string]string
	followers map[*follower]bool
	watchers  map[*func(string)]bool
}

type follower struct {
	*peers
	news []fleet.Notice
	wake func()
}

func newPeers() *peers {
	return &peers{
		known: true, notices: map[[2]string]fleet.Notice{}, labels: map[string]map[string]string{},
		followers: map[*follower]bool{}, watchers: map[*func(string)]bool{},
	}
}

func (p *peers) Follow(_ fleet.Topic, wake func()) fleet.Follower {
	f := &follower{p, slices.Collect(maps.Values(p.notices)), wake}
	p.followers[f] = true
	return f
}

func (f *follower) Take() (news []fleet.Notice, known bool) {
	news, f.news = f.news, nil
	return news, f.known
}

func (f *follower) Close()                       { delete(f.followers, f) }
func (*peers) Await(context.Context)             {}
func (p *peers) Members() ([]fleet.Member, bool) { return nil, p.known }

func (p *peers) Member(name string) (fleet.Member, bool) {
	return fleet.Member{Name: name, Labels: p.labels[name]}, p.labels[name] != nil
}

func (p *peers) Watch(changed func(string)) (stop func()) {
	p.watchers[&changed] = true
	return func() { delete(p.watchers, &changed) }
}

func (p *peers) label(node, role string) {
	p.labels[node] = map[string]string{"role": role}
	for changed := range p.watchers {
		(*changed)(node)
	}
}

// post withdraws for an empty body.
func (p *peers) post(node, name, body string) {
	notice := fleet.Notice{Node: node, Name: name}
	if delete(p.notices, [2]string{node, name}); body != "" {
		notice.Body = []byte(body)
		p.notices[[2]string{node, name}] = notice
	}
	for f := range p.followers {
		f.news = append(f.news, notice)
		f.wake()
	}
}

// body wraps the inside of a JSON object of fields.
func body(fields string) string { return `{"version":1,"fields":{` + fields + `}}` }

func tagged(content string, tags ...string) string {
	text, _ := posted.Export{Fields: value.Record(value.Field("content", value.Str(content))), Tags: tags}.Encode()
	return text
}

// rig is collectors that feed a real catalog of real kinds.
type rig struct {
	*Set
	*peers
	t       *testing.T
	catalog *catalog.Catalog
	sites   map[string]*decl.Site
}

func newRig(t *testing.T, p *peers) *rig {
	t.Helper()
	kinds, err := schema.NewSet(slices.Concat(fs.Kinds(), exec.Kinds(), system.Kinds(), account.Kinds())...)
	if err != nil {
		t.Fatal(err)
	}
	set := New(Config{Kinds: kinds, Board: p, Roster: p, Wake: func() {}})
	return &rig{set, p, t, catalog.New(kinds, nil), map[string]*decl.Site{}}
}

// state has the program's statement of that key say something else, or with nil nothing.
func (r *rig) state(key string, statement *decl.Statement) {
	r.sites[key] = cmp.Or(r.sites[key], &decl.Site{Key: key})
	r.step(decl.Change{Site: r.sites[key], Statement: statement})
}

// step gives the number of changes to the declarations, and to the graph.
func (r *rig) step(changes ...decl.Change) (declared, published int) {
	changes = r.Step(r.t.Context(), changes)
	r.catalog.Apply(changes)
	delta := r.catalog.Commit()
	return len(changes), len(delta.Put) + len(delta.Removed) + len(delta.Linked) + len(delta.Unlinked)
}

func fields(pairs ...string) (all []decl.Field) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, decl.Field{Name: pair[0], Value: value.Str(pair[1])})
	}
	return all
}

func own(kind, name string, pairs ...string) *decl.Statement {
	return &decl.Statement{Resource: &decl.Resource{ID: resource.ID{Kind: kind, Name: name}, Fields: fields(pairs...)}}
}

func collecting(c decl.Collector, edges ...decl.Edge) *decl.Statement {
	c.Kind, c.Pattern = cmp.Or(c.Kind, "file"), cmp.Or(c.Pattern, "/in/*")
	return &decl.Statement{Collector: &c, Edges: edges}
}

// outline lists the graph and the troubles. A held resource's spec depends on the past, and is left out.
func (r *rig) outline() string {
	var lines []string
	for _, node := range r.catalog.Graph().Nodes() {
		if node.Value.Hold != nil {
			lines = append(lines, node.Key.String()+" held")
		} else {
			lines = append(lines, fmt.Sprint(node.Key, " ", node.Value.Spec.Fields))
		}
		for _, edge := range node.Out() {
			lines = append(lines, fmt.Sprint(node.Key, " -> ", edge.To.Key))
		}
	}
	for _, trouble := range r.catalog.Troubles() {
		lines = append(lines, "! "+trouble.Cause.Message)
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

func (r *rig) expect(lines ...string) {
	r.t.Helper()
	r.step()
	if got, want := r.outline(), strings.Join(lines, "\n"); got != want {
		r.t.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
	for _, trouble := range r.catalog.Troubles() {
		if trouble.Certain || !trouble.Cause.External {
			r.t.Errorf("this would reject the program: %v", trouble.Cause)
		}
	}
}
