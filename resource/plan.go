package resource

import "context"

// Plan is the result of a check: what differs, and how to mend it.
type Plan struct {
	_ keyed

	// Changes is empty when the host is as it should be.
	Changes []Change
	// Apply makes the changes. A plan with changes sets Apply, Step or Attempt.
	Apply func(ctx context.Context) error
	// Step makes the changes together with those of the resource's batch.
	Step Step
	// Attempt takes the place of Apply where only running something tells what it changes. It gives the changes
	// that it made, if any, and the outputs, and no check follows. It is called even if the plan has
	// no Changes. That says that the check could not tell, and a dry run reports the resource as unknown.
	Attempt func(ctx context.Context) (Plan, error)
	// Revives is set when the changes only start something that is down. They need no cluster-wide lock.
	Revives bool
	// Outputs has the type of Kind.Outputs, or is nil while there are none.
	Outputs any
}

// Change is one property that differs.
type Change struct {
	_ keyed

	Field string
	// From and To are short, and fit on one line.
	From, To string
	// Text, if set, is shown as a diff. It must never hold a secret.
	Text *Text
}

// Text is a text, or some lines of one, before and after a change.
type Text struct {
	_ keyed

	Before, After string
	// Skipped counts the lines above that are left out of both.
	Skipped int
}

// Step is one resource's share of work that is done for a batch at once.
type Step interface {
	// ApplyAll is called on the first step of a batch, with all its steps in
	// the order of their declarations. It returns one error, or nil, for each.
	ApplyAll(ctx context.Context, steps []Step) []error
}
