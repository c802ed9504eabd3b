// Package state keeps what the engine must know across restarts, in a node's state folder.
package state

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"tend/resource"
)

// Record is what is stored for one resource. Its slices are replaced, never changed in place.
type Record struct {
	// Refresh is set from before the change that causes a refresh until the refresh has succeeded.
	Refresh bool `json:"refresh,omitempty"`

	// Changed is set for a change made while a held statement may have hidden a
	// subscriber. Heard lists, in order, the resources that it has refreshed.
	Changed bool          `json:"changed,omitempty"`
	Heard   []resource.ID `json:"heard,omitempty"`

	Arrears Arrears `json:"arrears,omitzero"`

	Memo json.RawMessage `json:"memo,omitempty"`
	// SecretMemo has the memo encrypted on disk.
	SecretMemo bool `json:"-"`

	// Paths are kept from a purge until the resource's leaving has been dealt with.
	Paths []string `json:"paths,omitempty"`
	Undo  Undo     `json:"undo,omitzero"`
	While While    `json:"while,omitzero"`

	// Journals has the resource's parts in the last rollouts, the oldest first.
	Journals []Entry `json:"journals,omitempty"`
	// Revert is one that is being rolled back. Those in Owed follow it, from the last.
	Revert  Entry   `json:"revert,omitzero"`
	Owed    []Entry `json:"owed,omitempty"`
	Shelved Shelved `json:"shelved,omitzero"`
}

// Arrears is why a pause of a resource holds back what comes after it.
type Arrears struct {
	// Failed is set while the last attempt to change it has failed.
	Failed bool `json:"failed,omitempty"`
	// Unproven is set while a pause keeps it from a new spec.
	Unproven bool `json:"unproven,omitempty"`
}

// While is what it takes, with Undo, to withdraw a resource whose declaration is held or gone.
type While struct {
	Election string `json:"election,omitempty"`
	// Withdraws is set when the kind has its own way, and clear when the resource is undone.
	Withdraws bool `json:"withdraws,omitempty"`
}

// Undo is what it takes to undo a resource that is no longer in the program.
type Undo struct {
	Prior resource.Prior `json:"prior,omitempty"`
	// Armed is set while the resource has on_remove = "undo" and is not audited.
	Armed bool `json:"armed,omitempty"`
	// Program names the one that declared it last. It is empty for one that was deployed.
	Program string `json:"program,omitempty"`
	// Lost is set if the prior went with a damaged store. What is there now may be tend's own work, so no other is captured.
	Lost bool `json:"lost,omitempty"`
	// Depth is the longest path to the resource in the graph. The deepest is undone first.
	Depth  int              `json:"depth,omitempty"`
	Notify []resource.ID    `json:"notify,omitempty"`
	Owns   []resource.Claim `json:"owns,omitempty"`
}

// IsDue reports whether there is something to undo once the resource has left.
func (u Undo) IsDue() bool { return u.Armed && len(u.Prior) > 0 }

// IsZero reports whether there is nothing to store.
func (u Undo) IsZero() bool { return u.equal(Undo{}) }

func (u Undo) equal(other Undo) bool {
	return u.Armed == other.Armed && u.Program == other.Program && u.Lost == other.Lost && u.Depth == other.Depth && bytes.Equal(u.Prior, other.Prior) &&
		slices.Equal(u.Notify, other.Notify) && slices.Equal(u.Owns, other.Owns)
}

func (r Record) equal(other Record) bool {
	return r.Refresh == other.Refresh && r.Arrears == other.Arrears && r.SecretMemo == other.SecretMemo && bytes.Equal(r.Memo, other.Memo) &&
		r.Changed == other.Changed && r.While == other.While && slices.Equal(r.Heard, other.Heard) && slices.Equal(r.Paths, other.Paths) && r.Undo.equal(other.Undo) &&
		slices.EqualFunc(r.Journals, other.Journals, Entry.equal) && r.Revert.equal(other.Revert) && slices.EqualFunc(r.Owed, other.Owed, Entry.equal) &&
		r.Shelved.equal(other.Shelved)
}

// withoutNotes leaves out what only tells of earlier runs. Neither a known refresh nor a way back depends on that.
func (r Record) withoutNotes() Record {
	r.Memo, r.SecretMemo, r.Arrears, r.Changed, r.Heard = nil, false, Arrears{}, false, nil
	return r
}

// runs gives those whose journals hold content of the record's.
func (r Record) runs() iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, entry := range slices.Concat([]Entry{r.Revert}, r.Journals, r.Owed) {
			if !yield(entry.Run) {
				return
			}
		}
	}
}

func (r Record) needsUndoDir() bool { return len(r.Undo.Prior)+len(r.Shelved.Prior) > 0 }
