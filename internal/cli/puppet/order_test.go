package puppet

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestManifestOrderIsKeptUnlessUnordered(t *testing.T) {
	s := newSite().top("Exec[/bin/late]", params{"require": "File[b]"}).top("Package[p]", nil).top("Package[q]", nil).
		top("File[/a]", params{"content": ""}).top("File[b]", params{"path": "/b", "content": ""})
	s.imported(t, false).says(`[@pkg["p"], @pkg["q"]] -> [@file["/a"], @file["/b"]]`, `@file["/a"] -> @exec["/bin/late"]`)
	unordered := s.imported(t, true)
	unordered.says(`after = @file["/b"]`)
	unordered.neverSays("->")
}

func TestNeedlessEdgesAreNotWritten(t *testing.T) {
	got := newSite().top("File[/a]", params{"ensure": "directory"}).
		top("File[/a/b]", params{"content": "", "require": "File[/a/]", "notify": "Exec[x]", "before": "Exec[alias]"}).
		top("Exec[x]", params{"command": "/a/b now", "alias": "alias", "refreshonly": true, "subscribe": "File[/a/b]", "cwd": "/a"}).
		imported(t, false)
	if strings.Count(got.Source, "@") != 1 || !got.leads(id("file", "/a/b"), id("exec", "x"), true) {
		t.Errorf("one refresh edge should do:\n%s", got.Source)
	}
}

func TestAutorequiresThatTendDoesNotInferAreWritten(t *testing.T) {
	got := newSite().top("Exec[x]", params{"command": "/bin/x now", "unless": []string{"/bin/y >/dev/null"}}).top("File[/link]", params{"target": "/bin/x"}).
		top("File[/bin/x]", params{"content": ""}).top("File[/bin/y]", params{"content": ""}).imported(t, true)
	got.says(`after = [@file["/bin/x"], @file["/bin/y"]]`, `symlink "/link" { target = "/bin/x", after = @file["/bin/x"] }`)
}

func TestAUserComesAfterTheGroupOfItsID(t *testing.T) {
	got := newSite().top("User[a]", params{"gid": 70}).top("Group[b]", params{"gid": "70"}).imported(t, false)
	if !got.leads(id("group", "b"), id("user", "a"), false) {
		t.Errorf("the autorequire is lost:\n%s", got.Source)
	}
}

func TestInferenceGivesWayToPuppetsOrder(t *testing.T) {
	s := newSite().top("File[/opt/a/conf]", params{"content": "", "before": "Exec[/bin/x]"}).top("Exec[/bin/x]", params{"creates": "/opt/a"})
	for _, unordered := range []bool{false, true} {
		if got := s.imported(t, unordered); !got.leads(id("file", "/opt/a/conf"), id("exec", "/bin/x"), false) {
			t.Errorf("the stated order is lost:\n%s", got.Source)
		}
	}
}

func TestOrderAndRefreshesPassThroughWhatWasNotTranslated(t *testing.T) {
	got := newSite().top("File[/a]", params{"content": "", "notify": []string{"Class[A]", "Tidy[t]"}}).
		add("Stage[main]", "Class[A]", params{"notify": "Anchor[x]"}).add("Class[A]", "Gadget[g]", nil).
		top("Anchor[x]", nil).top("Service[refreshed]", params{"ensure": "running", "subscribe": "Anchor[x]"}).
		top("Tidy[t]", nil).top("Service[ordered]", params{"ensure": "running", "subscribe": "Tidy[t]"}).imported(t, true)
	file, ordered := id("file", "/a"), id("service", "ordered")
	if !got.leads(file, id("service", "refreshed"), true) || !got.leads(file, ordered, false) || got.leads(file, ordered, true) {
		t.Errorf("only a type that acts on a refresh should pass one on:\n%s", got.Source)
	}
}

func TestAClassThatTwoContainIsInBoth(t *testing.T) {
	s := newSite().top("Package[first]", nil).top("Package[last]", params{"require": "Class[a]"})
	s.add("Stage[main]", "Class[A]", nil).add("Stage[main]", "Class[B]", params{"require": "Package[first]"})
	s.add("Stage[main]", "Class[Shared]", nil).add("Class[Shared]", "Package[p]", nil)
	s.Edges = append(s.Edges, containment{"Class[A]", "Class[Shared]"}, containment{"Class[B]", "Class[Shared]"})
	if got := s.imported(t, true); !got.leads(id("pkg", "first"), id("pkg", "p"), false) || !got.leads(id("pkg", "p"), id("pkg", "last"), false) {
		t.Errorf("a containment is lost:\n%s", got.Source)
	}
}

// randomSite relates classes and resources in ways that make no cycle, and that the catalog's order need not follow.
func randomSite(random *rand.Rand, classes, each int) *site {
	s := newSite()
	relation := func() string { return []string{"require", "subscribe"}[random.IntN(2)] }
	for _, c := range random.Perm(classes) {
		class, parameters := fmt.Sprintf("Class[C%d]", c), params{}
		if c > 0 && random.IntN(2) == 0 {
			parameters[relation()] = fmt.Sprintf("Class[C%d]", random.IntN(c))
		}
		s.add("Stage[main]", class, parameters)
		references := make([]string, each)
		for i := range references {
			references[i] = fmt.Sprintf("%s[/c%d/r%d]", []string{"File", "File", "File", "Exec", "Gadget"}[random.IntN(5)], c, i)
		}
		for _, i := range random.Perm(each) {
			parameters := params{"content": "a line\nand another\n"}
			if strings.HasPrefix(references[i], "Exec") {
				parameters = params{"refreshonly": true}
			}
			if i > 0 && random.IntN(2) == 0 {
				parameters[relation()] = references[random.IntN(i)]
			}
			s.add(class, references[i], parameters)
		}
	}
	return s
}

func TestWhateverMayInteractRunsInPuppetsOrder(t *testing.T) {
	for seed := range uint64(20) {
		s := randomSite(rand.New(rand.NewPCG(seed, 0)), 5, 8)
		got := s.imported(t, false)
		m, err := newModel(&s.document)
		if err != nil {
			t.Fatal(err)
		}
		m.translate()
		sorted, _ := m.flow().sort()
		for i, a := range sorted {
			for _, b := range sorted[i+1:] {
				if a.role == translated && b.role == translated && (a.is("exec") || b.is("exec")) && !got.leads(a.id, b.id, false) {
					t.Fatalf("seed %d: %s should come before %s:\n%s", seed, a, b, got.Source)
				}
			}
		}
	}
}

func TestLargeGroupsMeetAtAnAnchor(t *testing.T) {
	const each = 100
	s := newSite()
	for i := range each {
		s.top(fmt.Sprintf("Package[p%d]", i), nil)
	}
	for i := range each {
		s.top(fmt.Sprintf("File[/f%d]", i), params{"content": ""})
	}
	got, edges := s.imported(t, false), 0
	for _, vertex := range got.checked.Graph().Nodes() {
		edges += len(vertex.Out())
	}
	if edges > 2*each+1 || !got.leads(id("pkg", "p3"), id("file", "/f7"), false) {
		t.Errorf("%d edges:\n%s", edges, got.Source)
	}
}

func BenchmarkImportTenThousand(b *testing.B) {
	input, kinds := randomSite(rand.New(rand.NewPCG(1, 0)), 200, 50).json(b), testKinds(b)
	for b.Loop() {
		if _, err := Import(b.Context(), input, Options{Kinds: kinds}); err != nil {
			b.Fatal(err)
		}
	}
}
