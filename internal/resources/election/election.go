// Package election has the kind that elects leaders.
package election

import (
	"context"

	"tend/internal/model/fleet"
	"tend/resource"
)

const doc = "An election among the nodes that declare it.\n" +
	"\n" +
	"Up to `seats` of the eligible nodes lead, and a leader stays one until it stops, fails or is no longer eligible. " +
	"A resource with `while = @election[\"name\"]` exists only on a leader. A lone node leads its own elections. " +
	"`tend plan` and an audit never campaign. See [Leadership](leadership.md)."

const example = `election "vip" {}

file "/run/role" {
  content = if @election["vip"].leading { "active" } else { "standby" }
}
`

// Kinds lists the package's kinds.
func Kinds(link *fleet.Link) []resource.Kind {
	return []resource.Kind{{
		Name: fleet.ElectionKind, Doc: doc, Example: example, Outputs: fleet.Leadership{}, Monitor: true,
		New: func() resource.Spec { return &election{Seats: 1, Eligible: true, link: link} },
	}}
}

type election struct {
	Name     string `tend:"name,name" doc:"The election's name, which is the same on every node."`
	Seats    int    `tend:"seats" doc:"How many nodes lead at once."`
	Eligible bool   `tend:"eligible" doc:"Whether this node stands. A leader that is no longer eligible hands over."`

	link *fleet.Link
}

func (e *election) Validate() error {
	if e.Seats < 1 {
		return resource.Invalid("seats", "must be at least 1")
	}
	return nil
}

// Check enters the election. From then on the engine hears of it directly, and keeps the outputs up to date.
func (e *election) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	seats := e.link.Seats
	seats.Stand(e.Name, fleet.Candidacy{Seats: e.Seats, Eligible: e.Eligible, Audited: env.DryRun})
	// A daemon waits only so as not to count as converged too soon, and must be free to leave at any time.
	if !env.Daemon || env.First && !seats.Standing(e.Name).Leading && e.Eligible {
		seats.Await(ctx, e.Name)
	}
	return resource.Plan{Outputs: seats.Standing(e.Name)}, nil
}

func (e *election) Stop(context.Context, *resource.Env) error {
	e.link.Seats.Stand(e.Name, fleet.Candidacy{})
	return nil
}
