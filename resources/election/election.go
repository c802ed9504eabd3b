// Package election has the kind that elects leaders.
package election

import (
	"context"
	"errors"

	"tend/engine/resource"
	"tend/internal/fleet"
)

const doc = "An election among the nodes that declare it. Up to `seats` of the eligible ones lead, and a leader stays one until it stops, " +
	"fails or is no longer eligible. A lone node leads its own elections. See [Leadership](leadership.md)."

const example = `election "vip" {}

file "/run/role" {
  content = if @election["vip"].leading { "active" } else { "standby" }
}
`

// Kinds lists the package's kinds.
func Kinds(link *fleet.Link) []resource.Kind {
	return []resource.Kind{{
		Name: fleet.ElectionKind, Doc: doc, Example: example, Outputs: outputs{}, Monitor: true,
		New: func() resource.Spec { return &election{Seats: 1, Eligible: true, link: link} },
	}}
}

type election struct {
	Name     string `tend:"name,name" doc:"The election's name, which is the same on every node."`
	Seats    int    `tend:"seats" doc:"How many nodes lead at once."`
	Eligible bool   `tend:"eligible" doc:"Whether this node stands. A leader that is no longer eligible hands over."`

	link *fleet.Link
}

type outputs struct {
	Leading bool     `tend:"leading" doc:"Whether this node leads. It is false whenever the node cannot prove that."`
	Leaders []string `tend:"leaders" doc:"The nodes that lead, the longest serving first."`
	Term    int64    `tend:"term" doc:"A fencing token: above that of every earlier leader. It is 0 on a node that does not lead."`
}

func (e *election) Validate() error {
	if e.Seats < 1 {
		return resource.Invalid("seats", "must be at least 1")
	}
	return nil
}

func (*election) Check(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{Outputs: outputs{}}, errors.New("this build cannot campaign")
}
