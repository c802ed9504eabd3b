package why

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tend/internal/daemon/program"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/resource"
)

// NotFound is a deploy.ErrNotFound. The hint may be empty.
func NotFound(message, hint string) error {
	if hint != "" {
		message += "; " + hint
	}
	return fmt.Errorf("%w: %s", deploy.ErrNotFound, message)
}

// NoSuchResource is the error for a resource that a node lacks, with a guess at what was meant.
func NoSuchResource(node string, p *program.Program, id resource.ID, r report.Report) error {
	message := fmt.Sprintf("%s has no resource %.300s", node, id)
	known, done := p.Look()
	defer done()
	if declared := known.Declaration(id); declared != nil && declared.Component {
		return NotFound(message, "that is an instance of a component; name a resource inside it, or give it a tag")
	}
	hint := suggestResource(id, r.Resources)
	if hint == "" && known.MayDeclare(id) != nil {
		hint = "a held statement may declare it, which tend status shows"
	}
	return NotFound(message, hint)
}

// suggestResource tries another kind with that name, then a name that is close, and then one that has it as a part.
func suggestResource(id resource.ID, resources []report.Resource) string {
	var names, kinds []string
	var partial string
	for _, entry := range resources {
		switch {
		case entry.Name == id.Name:
			return fmt.Sprintf("did you mean %s?", entry.ID)
		case entry.Kind != id.Kind:
			kinds = append(kinds, entry.Kind)
		case partial == "" && strings.Contains(entry.Name, id.Name):
			partial = fmt.Sprintf("did you mean %q?", entry.Name)
			fallthrough
		default:
			names = append(names, entry.Name)
		}
	}
	if names == nil {
		return diag.DidYouMean(id.Kind, slices.Compact(kinds))
	}
	return cmp.Or(diag.DidYouMean(id.Name, names), partial)
}
