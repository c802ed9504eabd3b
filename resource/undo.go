package resource

import (
	"context"
	"encoding/json"
)

// Prior records what was on the host before a resource managed it. It is JSON
// that later releases must be able to read, and never holds a program's secret.
type Prior = json.RawMessage

// Undoer is a Spec that supports on_remove = "undo".
type Undoer interface {
	// Capture records the present state of what the spec manages, before each
	// new spec's first check. What earlier already covers must stay as it is.
	// A rollout calls it too, before each apply, for a prior and a folder of its own.
	// Files that it leaves in Env.UndoDir are durable when it returns.
	Capture(ctx context.Context, env *Env, earlier Prior) (Prior, error)
	// Undo plans the way back to prior, and changes nothing. The resource has
	// left the program, or is rolled back, so the spec holds only its name. As with Check, the
	// engine calls it again after applying, and expects no changes.
	Undo(ctx context.Context, env *Env, prior Prior) (Plan, error)
}
