package puppet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"tend/internal/catalog"
	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
)

// edge orders two nodes.
type edge struct{ from, to *node }

// consult has tend check the translations with no edges between them. It
// refuses those that tend does, and gives the order that tend infers.
func (m *model) consult(ctx context.Context, kinds *schema.Set) ([]edge, error) {
	dir, err := os.MkdirTemp("", "tend-import-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "main.tend")
	for ctx.Err() == nil {
		m.spareUnclaimed()
		t := m.trial()
		if err := os.WriteFile(path, []byte(t.source), 0o600); err != nil {
			return nil, err
		}
		checked, faults := check(ctx, kinds, path)
		if len(faults) == 0 {
			return m.inferred(checked), ctx.Err()
		}
		if !t.blame(faults) {
			return nil, fmt.Errorf("the catalog makes no valid program: %s", faults[0].Message)
		}
	}
	return nil, ctx.Err()
}

func check(ctx context.Context, kinds *schema.Set, path string) (*catalog.Catalog, diag.List) {
	program, faults := lang.New(lang.Config{Kinds: kinds, Anonymous: true, ReadOnly: true}).Compile(path)
	if len(faults) > 0 {
		return nil, faults
	}
	evaluation := program.Evaluate(nil, func() {})
	defer evaluation.Close()
	checked := catalog.New(kinds, nil)
	for more := true; more; more = evaluation.Load(ctx) && ctx.Err() == nil {
		checked.Apply(evaluation.Step())
	}
	checked.Commit()
	faults = evaluation.Faults()
	for _, trouble := range checked.Troubles() {
		if trouble.Cause.Reason != value.Pending {
			faults = append(faults, trouble.Cause.Diagnostic)
		}
	}
	if len(faults) == 0 {
		faults = program.Vet(ctx)
	}
	return checked, faults
}

func (m *model) inferred(checked *catalog.Catalog) (edges []edge) {
	for _, n := range m.nodes {
		if vertex := checked.Graph().Node(n.id); vertex != nil {
			for _, in := range vertex.In() {
				edges = append(edges, edge{m.taken[in.From.Key], n})
			}
		}
	}
	return edges
}

// trial is a program of the translated resources alone.
type trial struct {
	source string
	nodes  []*node
	// starts holds the offset of each node's statement.
	starts []int
}

func (m *model) trial() *trial {
	t := &trial{}
	var out strings.Builder
	// An empty source would be taken for one that is still being written.
	out.WriteString("# A trial.\n")
	s := speller{standIns: true}
	for _, n := range m.nodes {
		if n.role != translated {
			continue
		}
		t.nodes, t.starts = append(t.nodes, n), append(t.starts, out.Len())
		fmt.Fprintf(&out, "%s %s {\n", n.id.Kind, s.quote(n.id.Name))
		for _, f := range n.ownFields() {
			fmt.Fprintf(&out, "%s = %s\n", f.name, s.spell(f.value))
		}
		out.WriteString("}\n")
	}
	t.source = out.String()
	return t
}

// blame acts on each fault, and reports whether that changed anything. Of two resources in conflict, the later goes.
func (t *trial) blame(faults diag.List) (changed bool) {
	for _, fault := range faults {
		if fault.Span.IsZero() {
			continue
		}
		offset := fault.Span.Start
		for _, note := range fault.Notes {
			offset = max(offset, note.Span.Start)
		}
		at := sort.SearchInts(t.starts, int(offset)+1) - 1
		if at < 0 || t.nodes[at].role != translated {
			continue
		}
		if n := t.nodes[at]; strings.HasPrefix(fault.Message, "dependency cycle") {
			changed, n.noInference = changed || !n.noInference, true
		} else {
			n.refuse("tend would not accept it: " + fault.Message)
			changed = true
		}
	}
	return changed
}
