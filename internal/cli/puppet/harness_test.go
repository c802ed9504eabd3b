package puppet

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tend/internal/catalog"
	"tend/internal/lang"
	"tend/internal/model/schema"
	"tend/internal/resources/account"
	"tend/internal/resources/exec"
	"tend/internal/resources/fetch"
	"tend/internal/resources/fs"
	"tend/internal/resources/pkg"
	"tend/internal/resources/service"
	"tend/internal/resources/system"
	"tend/resource"
)

type params = map[string]any

// site builds a catalog as Puppet's compiler would.
type site struct{ document }

func newSite() *site {
	s := &site{document{Name: "web1", Format: 2}}
	s.add("", "Stage[main]", nil)
	s.add("Stage[main]", "Class[Settings]", nil)
	s.add("Stage[main]", "Class[main]", nil)
	return s
}

func (s *site) add(parent, reference string, parameters params, sensitive ...string) *site {
	puppetType, title, _ := strings.Cut(strings.TrimSuffix(reference, "]"), "[")
	s.Resources = append(s.Resources, declaration{Type: puppetType, Title: title, Parameters: parameters, Sensitive: sensitive})
	if parent != "" {
		s.Edges = append(s.Edges, containment{parent, reference})
	}
	return s
}

func (s *site) top(reference string, parameters params, sensitive ...string) *site {
	return s.add("Class[main]", reference, parameters, sensitive...)
}

func (s *site) json(t testing.TB) []byte {
	t.Helper()
	data, err := json.Marshal(s.document)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func testKinds(t testing.TB) *schema.Set {
	t.Helper()
	kinds, err := schema.NewSet(slices.Concat(account.Kinds(), exec.Kinds(), fetch.Kinds(), fs.Kinds(), pkg.Kinds(), service.Kinds(), system.Kinds())...)
	if err != nil {
		t.Fatal(err)
	}
	return kinds
}

// imported is a result that is formatted, and that tend accepts.
type imported struct {
	*Result
	t       *testing.T
	checked *catalog.Catalog
}

func (s *site) imported(t *testing.T, unordered bool) imported {
	t.Helper()
	kinds := testKinds(t)
	result, err := Import(t.Context(), s.json(t), Options{Kinds: kinds, Modules: "/modules", Unordered: unordered})
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := lang.Format("main.tend", []byte(result.Source)); string(again) != result.Source {
		t.Errorf("not formatted:\n%s", result.Source)
	}
	path := filepath.Join(t.TempDir(), "main.tend")
	if err := os.WriteFile(path, []byte(result.Source), 0o600); err != nil {
		t.Fatal(err)
	}
	checked, faults := check(t.Context(), kinds, path)
	if len(faults) > 0 {
		t.Fatalf("%v\n%s", faults, result.Source)
	}
	return imported{result, t, checked}
}

// says looks for pieces of source, whatever their layout.
func (i imported) says(pieces ...string) {
	i.t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(squeeze(i.Source), squeeze(piece)) {
			i.t.Errorf("no %s in:\n%s", piece, i.Source)
		}
	}
}

func squeeze(source string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(source, ",", " ")), " ")
}

func (i imported) neverSays(pieces ...string) {
	i.t.Helper()
	for _, piece := range pieces {
		if all := fmt.Sprint(i.Source, i.Notes); strings.Contains(all, piece) {
			i.t.Errorf("%s in:\n%s", piece, all)
		}
	}
}

// notes looks for a message, both in the list and in a comment.
func (i imported) notes(reference, words string, isUntranslated bool) {
	i.t.Helper()
	if !slices.ContainsFunc(i.Notes, func(n Note) bool {
		return n.Resource == reference && n.Untranslated == isUntranslated && strings.Contains(n.Message, words)
	}) {
		i.t.Errorf("no note of %q on %s: %+v", words, reference, i.Notes)
	}
	i.says(words)
}

// leads reports whether tend orders, or refreshes, one resource after another.
func (i imported) leads(from, to resource.ID, refreshing bool) bool {
	seen := map[resource.ID]bool{}
	var visit func(resource.ID) bool
	visit = func(id resource.ID) bool {
		for _, e := range i.checked.Graph().Node(id).Out() {
			next := e.To.Key
			if seen[next] || refreshing && !e.Value.Refresh {
				continue
			}
			seen[next] = true
			passes := !refreshing || e.To.Value.Spec == nil || e.To.Value.Spec.Kind.Refreshable
			if next == to || passes && visit(next) {
				return true
			}
		}
		return false
	}
	return visit(from)
}

func id(kind, name string) resource.ID { return resource.ID{Kind: kind, Name: name} }
