// Package prior is the stored form of what the network kinds keep for undo.
package prior

import (
	"context"
	"encoding/json"
	"slices"

	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

const version = 1

// record has an entry for each thing that a resource has managed: under one label, its target may change.
type record[T any] struct {
	Version int `json:"version"`
	Entries []T `json:"entries"`
}

// Decode gives the entries, oldest first. An empty prior has none.
func Decode[T any](prior resource.Prior) ([]T, error) {
	if len(prior) == 0 {
		return nil, nil
	}
	var r record[T]
	err := json.Unmarshal(prior, &r)
	if err = undorecord.Check(r.Version, version, err); err != nil {
		return nil, err
	}
	return r.Entries, nil
}

// Encode gives the stored form of entries.
func Encode[T any](entries ...T) (resource.Prior, error) {
	return json.Marshal(record[T]{version, entries})
}

// Extend adds the entry that capture gives, unless one that is there covers it.
func Extend[T any](earlier resource.Prior, covers func(T) bool, capture func() (T, error)) (resource.Prior, error) {
	entries, err := Decode[T](earlier)
	if err != nil || slices.ContainsFunc(entries, covers) {
		return earlier, err
	}
	entry, err := capture()
	if err != nil {
		return nil, err
	}
	return Encode(append(entries, entry)...)
}

// Restore joins the plans that put back each entry, the latest first.
func Restore[T any](prior resource.Prior, plan func(T) (resource.Plan, error)) (resource.Plan, error) {
	entries, err := Decode[T](prior)
	if err != nil {
		return resource.Plan{}, err
	}
	var parts []resource.Plan
	var changes []resource.Change
	for _, entry := range slices.Backward(entries) {
		part, err := plan(entry)
		if err != nil {
			return resource.Plan{}, err
		}
		if len(part.Changes) > 0 {
			parts, changes = append(parts, part), append(changes, part.Changes...)
		}
	}
	return resource.Plan{Changes: changes, Apply: func(ctx context.Context) error {
		for _, part := range parts {
			if err := part.Apply(ctx); err != nil {
				return err
			}
		}
		return nil
	}}, nil
}
