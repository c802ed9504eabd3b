package resource

import "context"

// Withdrawer is a Spec with its own way to leave a node that does not lead the election that `while` names.
//
// An Undoer needs none: it is undone. But that puts back what was there, and leaves alone what
// tend has no record of, so a service that had been running before would go on running on a standby.
type Withdrawer interface {
	// Withdraws looks only at the spec. It is false for one that should be undone instead.
	Withdraws() bool
	// Withdraw plans the resource's absence, and changes nothing. It takes the place of Check on a standby.
	// After a restart the spec may hold only its name.
	Withdraw(ctx context.Context, env *Env) (Plan, error)
}
