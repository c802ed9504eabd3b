// Package core extends package resource for the built-in kinds. None of it is promised, so it may change with them.
package core

import (
	"context"
	"errors"

	"tend/resource"
)

// ErrSlow is what a check returns, while its run is Quick, on finding more
// work than suits a quick lane. The engine runs it again in a slow one, alone.
var ErrSlow = errors.New("needs a slow worker")

// Effective is a Spec with fields whose meaning is not plain from how they are
// written, such as a symbolic mode, or one that takes the label when it is unset.
type Effective interface {
	// Effective gives a tagged struct, always of one type, whose fields policies
	// see in place of the spec's. It looks only at the spec, which may be invalid.
	Effective(isSecret func(field string) bool) any
}

// Innocuous is a Spec that may be checked before anyone has approved it. No other is.
type Innocuous interface {
	// Innocuous looks only at the spec. It is true if a dry run of Check, or of Undo, only looks at the host:
	// it runs no command that the spec has a say in, contacts nothing that it names, and stores nothing.
	Innocuous() bool
}

// Destructive is an Undoer whose changes a rollback may not be able to take back in full.
type Destructive interface {
	// Destroys looks only at the spec. With undoing, it is asked about the resource's undo instead.
	Destroys(undoing bool) bool
}

// Extender is an Undoer that may come to cover more without a new spec.
type Extender interface {
	// Extend is like Capture, and comes before each apply that does not directly follow that.
	Extend(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error)
}

// Withdrawer is a Spec with its own way to leave a node that does not lead the election that `while` names.
//
// An Undoer needs none: it is undone. But that puts back what was there, and leaves alone what
// tend has no record of, so a service that had been running before would go on running on a standby.
type Withdrawer interface {
	// Withdraws looks only at the spec. It is false for one that should be undone instead.
	Withdraws() bool
	// Withdraw plans the resource's absence, and changes nothing. It takes the place of Check on a standby.
	// After a restart the spec may hold only its name.
	Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error)
}

// Lingering is a Spec for what the kernel takes off a dead node, a little after
// its tenure has ended. With `while`, a new leader waits for that.
type Lingering interface{ Lingers() }

// Feeder is a Spec whose kind keeps its own copy of some of the host's state.
type Feeder interface {
	// Feed is run in place of every feed with the same String, so that the copy shares their subscription.
	Feed() resource.Feed
}
