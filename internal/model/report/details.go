package report

import (
	"strings"

	"tend/internal/base/style"
)

// Details gives the resource's error and changes, indented, for under a heading.
func (r *Resource) Details(s style.Style) string {
	var out strings.Builder
	writeIndented(&out, r.Error)
	r.writeChanges(&out, s)
	return out.String()
}
