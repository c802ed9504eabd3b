// Package gitfollow turns the new commits of a control repository into runs.
package gitfollow

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

const (
	sourceKey   = fleet.Private + "deploy/git/source"
	progressKey = fleet.Private + "deploy/git/progress"
	// A write of bellKey makes whoever follows look at once.
	bellKey = fleet.Private + "deploy/git/bell"

	recordVersion = 1
)

// Config is what a Follower works with.
type Config struct {
	Store fleet.Store
	// Dir is a folder of the follower's own. Nothing is lost with it.
	Dir string
	// Submit checks, stores and submits a revision, once for each Request.Key. After an
	// error that is deploy.ErrInvalid the commit is given up; after any other it is tried again.
	Submit func(context.Context, Submission) (deploy.Run, error)
	Log    *slog.Logger
}

// Submission is a commit that is to become a run.
type Submission struct {
	Environment string
	Revision    *revision.Revision
	Request     deploy.Request
	Approve     bool
	Act         deploy.Act
}

// Follower is one voter's part. All that it knows is in the store.
type Follower struct {
	config Config
	// turn is held during Follow, which has Dir to itself.
	turn chan struct{}
}

// New gives a follower that does nothing until it is asked.
func New(config Config) *Follower {
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	return &Follower{config: config, turn: make(chan struct{}, 1)}
}

// source is the record of what an admin has set.
type source struct {
	Version int `json:"version"`
	Setup
	By string `json:"by"`
}

// progress is the record of what has been seen and done.
type progress struct {
	Version  int       `json:"version"`
	LookedAt time.Time `json:"looked_at,omitzero"`
	Error    string    `json:"error,omitempty"`
	// Tracks is by environment.
	Tracks map[string]track `json:"tracks,omitempty"`
}

// track is how far one environment has followed its branch.
type track struct {
	Branch string `json:"branch"`
	Folder string `json:"folder,omitempty"`
	// Ticket is the key of the next submission. Voters that submit at once, or
	// one after the other has died, use the same, so only one of them makes a run.
	Ticket string `json:"ticket"`
	Progress
}

// read gives the version of a key, which is zero if there is no record.
func read[T source | progress](ctx context.Context, store fleet.Store, key string) (record T, version int64, err error) {
	entry, err := store.Get(ctx, key)
	if err != nil || entry.Version == 0 {
		return record, 0, err
	}
	var head struct{ Version int }
	if json.Unmarshal(entry.Value, &head) == nil && head.Version != recordVersion {
		return record, 0, fmt.Errorf("%s has version %d, which this tend does not know", key, head.Version)
	}
	if err := json.Unmarshal(entry.Value, &record); err != nil {
		return record, 0, fmt.Errorf("%s is damaged: %w", key, err)
	}
	return record, entry.Version, nil
}

func write[T source | progress](key string, record T) fleet.Write {
	text, _ := json.Marshal(record) // It has nothing that can fail.
	return fleet.Write{Key: key, Value: text}
}

func ring() fleet.Write { return fleet.Write{Key: bellKey, Value: []byte("look")} }

var errNotFollowing = fmt.Errorf("%w: the cluster follows no repository", deploy.ErrNotFound)

func (f *Follower) source(ctx context.Context) (source, int64, error) {
	s, version, err := read[source](ctx, f.config.Store, sourceKey)
	if err == nil && version == 0 {
		err = errNotFollowing
	}
	return s, version, err
}
