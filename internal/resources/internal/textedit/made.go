package textedit

import (
	"context"
	"slices"
	"strings"

	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// made is what an edit had to make besides its text, which its undo takes away once that is empty.
type made struct {
	env     *resource.Env
	path    string
	created bool
	parents []string
}

// handOn lets the undo of another edit remove the file, should that be the one to empty it.
func (m *made) handOn() {
	if typ, _ := safefile.Found(m.path); m.created && typ == safefile.File {
		safefile.LeaveScaffolding(m.env, m.path)
	}
}

// removesFile reports whether the step is an undo that would leave nothing of use in a file that tend made.
func (s *step) removesFile(doc *Doc) bool {
	m := s.made
	if m == nil || !m.created && !safefile.IsScaffolding(m.env, m.path) {
		return false
	}
	// Those who set keys in JSON leave its braces, and those who head sections a blank line.
	if rest := strings.Join(strings.Fields(doc.Text), ""); rest != "" && rest != "{}" {
		return false
	}
	return !slices.ContainsFunc(s.editor.fellows(s.Path), func(other *step) bool { return other.holds(doc) && !other.holds(NewDoc("")) })
}

func (m *made) planParents(ctx context.Context) (resource.Plan, error) {
	return safefile.RemoveParents(ctx, m.env, m.path, m.parents)
}

func (m *made) removeParents(ctx context.Context) error {
	plan, err := m.planParents(ctx)
	if err != nil || len(plan.Changes) == 0 {
		return err
	}
	return plan.Apply(ctx)
}
