package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"tend/internal/catalog"
	"tend/internal/model/decl"
	"tend/internal/model/deploy"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/resources/exec"
	"tend/internal/resources/fs"
	"tend/resource"
)

const (
	noWorldWritable = `for f in policy.resources("file") { assert !policy.grants(f.mode, "o+w"), "is world-writable" }`
	// costly is true, but for more steps than there are.
	costly = `list.all([str.repeat("x", 1000000)], fn(s: str) => [i for i in range(1000) if s != s] == [])`
	// budget allows 10 bytes in all.
	budget = `let total = math.sum([len(f.content ?? "") for f in policy.resources("file")])
		assert total <= 10, "${total} bytes"`
)

func testKinds(t testing.TB) *schema.Set {
	t.Helper()
	kinds, err := schema.NewSet(slices.Concat(fs.Kinds(), exec.Kinds())...)
	if err != nil {
		t.Fatal(err)
	}
	return kinds
}

// hard compiles sources as the hard policies p0, p1 and so on.
func hard(kinds *schema.Set, sources ...string) *Set {
	var policies []deploy.Policy
	for i, source := range sources {
		policies = append(policies, deploy.Policy{Name: fmt.Sprint("p", i), Level: deploy.HardMandatory, Source: source})
	}
	return Compile(kinds, Node{Name: "web1", Labels: map[string]string{"role": "web"}}, policies)
}

// node is a catalog whose statements a test sets by hand, as an evaluation would.
type node struct {
	testing.TB
	kinds    *schema.Set
	dir      string
	set      *Set
	catalog  *catalog.Catalog
	sites    map[string]*decl.Site
	declared map[string]*decl.Statement
}

func newNode(t testing.TB, sources ...string) *node {
	n := &node{TB: t, kinds: testKinds(t), dir: t.TempDir(), sites: map[string]*decl.Site{}, declared: map[string]*decl.Statement{}}
	n.catalog = catalog.New(n.kinds, nil)
	n.install(sources...)
	return n
}

func (n *node) install(sources ...string) {
	n.set = hard(n.kinds, sources...)
	n.catalog.Police(n.set.Warden(n.dir))
}

func fileID(name string) resource.ID { return resource.ID{Kind: "file", Name: name} }

// file declares one, with fields given as name, value, name, value.
func file(name string, fields ...string) *decl.Statement {
	r := &decl.Resource{ID: fileID(name)}
	for pair := range slices.Chunk(fields, 2) {
		r.Fields = append(r.Fields, decl.Field{Name: pair[0], Value: value.Str(pair[1])})
	}
	return &decl.Statement{Resource: r, Live: true}
}

func sized(name string, size int) *decl.Statement {
	return file(name, "content", strings.Repeat("x", size))
}

func held(s *decl.Statement) *decl.Statement {
	s.Hold = &decl.Hold{Cause: value.Unknownf(value.Pending, "waiting for an input")}
	if s.Resource == nil {
		s.Hold.MayDeclare = func(resource.ID) bool { return true }
	}
	return s
}

func (n *node) put(key string, s *decl.Statement) *node {
	if n.sites[key] == nil {
		n.sites[key] = &decl.Site{Key: key}
	}
	if n.declared[key] = s; s == nil {
		delete(n.declared, key)
	}
	n.catalog.Apply([]decl.Change{{Site: n.sites[key], Statement: s}})
	return n
}

// declare commits statements, with whatever has been put since the last commit.
func (n *node) declare(statements ...*decl.Statement) {
	n.Helper()
	for _, s := range statements {
		n.put(s.Resource.ID.Name, s)
	}
	n.catalog.Commit()
	if err := n.catalog.SaveRulings(); err != nil {
		n.Fatal(err)
	}
}

// restart leaves a catalog with no statements, and nothing but the state folder.
func (n *node) restart() {
	n.catalog, n.declared = catalog.New(n.kinds, nil), map[string]*decl.Statement{}
	n.catalog.Police(n.set.Warden(n.dir))
}

// reload puts every statement in a catalog that succeeds this one.
func (n *node) reload() {
	n.catalog = catalog.New(n.kinds, n.catalog)
	n.catalog.Police(n.set.Warden(n.dir))
	for _, key := range slices.Sorted(maps.Keys(n.declared)) {
		n.put(key, n.declared[key])
	}
}

// enforces compares what the engine is told with a list such as "/a=3 /b=0644! /c!", where ! marks a hold.
func (n *node) enforces(want string) {
	n.Helper()
	var got []string
	for _, v := range n.catalog.Graph().Nodes() {
		text := v.Key.Name
		if content, set := v.Value.Spec.Fields.Field("content"); set {
			text += fmt.Sprint("=", len(content.Str()))
		} else if mode, set := v.Value.Spec.Fields.Field("mode"); set {
			text += "=" + mode.Str()
		}
		if v.Value.Hold != nil {
			text += "!"
		}
		got = append(got, text)
	}
	if slices.Sort(got); strings.Join(got, " ") != want {
		n.Fatalf("enforces %q, want %q; troubles:\n%s", strings.Join(got, " "), want, n.troubles())
	}
}

func (n *node) troubles() string {
	var lines []string
	for _, trouble := range n.catalog.Troubles() {
		lines = append(lines, trouble.Cause.Message)
	}
	return strings.Join(lines, "\n")
}

func (n *node) says(want string) {
	n.Helper()
	if got := n.troubles(); !strings.Contains(got, want) || want == "" && got != "" || n.catalog.Troubled() != (want != "") {
		n.Fatalf("the troubles are %q, want %q", got, want)
	}
}
