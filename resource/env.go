package resource

import (
	"encoding/json"
	"log/slog"
	"slices"

	"tend/internal/model/core/inner"
)

// Env is what one run of one resource knows beyond its spec.
type Env struct {
	_ keyed

	ID ID
	// Log is for what the outcome does not say. The engine logs changes and errors itself.
	Log *slog.Logger
	// StateDir is a private folder for the kind's own files. It may not exist yet.
	StateDir string
	// UndoDir is a private folder for this resource's earlier content. It may
	// not exist yet, and is removed together with the resource's Prior.
	UndoDir string

	// Refresh is set until a run has acted on a refresh, and not for the check after it.
	Refresh bool
	// First is set until the spec has run with success in this process, and
	// not for the check after that run.
	First bool
	// DryRun is set when the plan will not be applied. Such a run may go on beside a real
	// one of the same ID, so it leaves alone whatever the kind keeps in memory.
	DryRun bool
	// Daemon is set when the engine goes on watching after it has converged.
	Daemon bool

	// Secrets names the fields that hold a secret.
	Secrets []string
	// OnWatch serves Watch. It is nil where nothing is watched.
	OnWatch func([]Watch)

	// Memo is what the resource last remembered. See Remember.
	Memo json.RawMessage
	// SecretMemo has the memo stored encrypted and the outputs kept secret.
	// That also happens whenever a field is secret.
	SecretMemo bool

	// Internal is for the built-in kinds. Nothing in it is promised.
	Internal inner.Env
}

// IsSecret reports whether the field holds a secret.
func (e *Env) IsSecret(field string) bool { return slices.Contains(e.Secrets, field) }

// Watch adds to the spec's Watches those that only a look at the host can
// name, such as a file in a user's home. They are in force when it returns, so
// a check calls it before it reads what they cover. They last until its next call.
func (e *Env) Watch(watches ...Watch) {
	if e.OnWatch != nil {
		e.OnWatch(watches)
	}
}

// Remember keeps v, as JSON, for later runs of the resource, across restarts.
// It lasts while the resource stays in the program. A dry run keeps nothing.
func (e *Env) Remember(v any) error {
	memo, err := json.Marshal(v)
	if err == nil {
		e.Memo = memo
	}
	return err
}

// Recall fills v with what was last remembered, and leaves it alone if nothing was.
func (e *Env) Recall(v any) error {
	if len(e.Memo) == 0 {
		return nil
	}
	return json.Unmarshal(e.Memo, v)
}
