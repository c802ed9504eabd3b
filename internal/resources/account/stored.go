package account

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"tend/internal/host/sealed"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

// formatVersion is that of the memos and undo records.
const formatVersion = 1

// versioned begins each stored format.
type versioned struct {
	Version int `json:"version"`
}

func (v versioned) version() int { return v.Version }

type stored interface{ version() int }

// recall gives nil for a memo that is missing or cannot be read: the resource works without.
func recall[T stored](env *resource.Env) *T {
	var memo T
	if env.Recall(&memo) != nil || memo.version() != formatVersion {
		return nil
	}
	return &memo
}

// decodePrior gives a fresh record for an empty prior.
func decodePrior[T stored](encoded []byte) (record T, err error) {
	if len(encoded) == 0 {
		encoded, _ = json.Marshal(versioned{formatVersion})
	}
	err = json.Unmarshal(encoded, &record)
	return record, undorecord.Check(record.version(), formatVersion, err)
}

func privatePath(env *resource.Env) string { return filepath.Join(env.UndoDir, "private") }

// keepPrivate stores the part of an undo record that may be secret, where only we can read it.
func keepPrivate(env *resource.Env, content []byte) error {
	return sealed.WriteFile(env.StateDir, privatePath(env), content)
}

func readPrivate(env *resource.Env) ([]byte, error) {
	content, err := sealed.ReadFile(env.StateDir, privatePath(env))
	if err != nil {
		return nil, fmt.Errorf("the undo record is incomplete: %w", err)
	}
	return content, nil
}

// filePlanner is a safefile.Entry or a safefile.Tree.
type filePlanner interface {
	Plan(context.Context, *resource.Env) (resource.Plan, error)
}

// ensure brings an entry or a tree about at once.
func ensure(ctx context.Context, env *resource.Env, wanted filePlanner) error {
	plan, err := wanted.Plan(ctx, env)
	if err == nil && len(plan.Changes) > 0 {
		err = safefile.Alone(plan).Apply(ctx)
	}
	return err
}
