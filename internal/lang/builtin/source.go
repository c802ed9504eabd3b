package builtin

import (
	"context"
	"sync"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/model/fleet"
	"tend/internal/model/value"
	"tend/resource"
)

// Source is an input to evaluation. It must be comparable: equal sources are one input.
type Source interface {
	// Load does the I/O, outside evaluation and after subscribing to Watches.
	Load(ctx context.Context, host *Host) Reading
	// Watches names the events after which the source is loaded again.
	Watches(host *Host) []resource.Watch
	// String says what is read, as in "waiting for fs.read("/etc/motd")".
	String() string
}

// Reading is the result of loading a source.
type Reading struct {
	// Value may be unknown.
	Value value.Value
	// Busy keeps the source's earlier value, or leaves it pending, because it is still being written.
	Busy bool
	// Again, if set, is how soon to load again without an event.
	Again time.Duration
}

// PathSource reads a path on the host, so it waits for the resources that manage that path.
type PathSource interface {
	Source
	HostPath() string
}

// ListingSource reads the entries of a folder, which those who manage the folder need not manage.
type ListingSource interface {
	PathSource
	Lists()
}

// BundledSource reads a file that may be part of the program, such as a
// template. If it is, `check` and `test` load it too, and a fault in it counts
// as a fault in the source: it rejects a program that is being loaded.
type BundledSource interface {
	Source
	Bundled() bool
}

// SlowSource may take seconds to load. Once it has a value, a daemon loads it
// beside the evaluation, so that other inputs do not wait.
type SlowSource interface {
	Source
	Slow()
}

// RetainedSource has state in the Host while any evaluation reads it. A new
// program starts reading before the old one stops, so the state outlasts a reload.
type RetainedSource interface {
	Source
	Retain(host *Host) (release func())
}

// FleetSource is read from the cluster, which tells of changes itself: with or without a daemon.
type FleetSource interface {
	Source
	// Follow subscribes. wake is called, from any goroutine, when the value may have changed.
	Follow(link *fleet.Link, wake func()) Following
}

// Following is one subscription to a FleetSource.
type Following interface {
	// Await returns once there is a value, or it has waited as long as a healthy cluster needs.
	Await(ctx context.Context)
	// Value may be unknown. waited says that nobody will wait any longer.
	Value(waited bool) value.Value
	Close()
}

// Host is what sources may use to reach the machine. It outlasts reloads.
type Host struct {
	Node
	// Fleet may be nil.
	Fleet *fleet.Link
	// AWS is nil unless the node asks for something of it.
	AWS *awsconfig.Client
	// StateDir is the node's private folder. It may not exist yet.
	StateDir string
	// FactsDirs are the folders of custom facts.
	FactsDirs []string
	// Identities are the files of age keys that decrypt secrets.
	Identities []string
	// ReadOnly is set when nothing may be stored, as in a plan.
	ReadOnly bool
	Now      func() time.Time
	// Lend, if set, gives a confined program what the running one has read.
	Lend func(Source) (v value.Value, lent bool)
	// Shared holds the state of retained sources.
	Shared sync.Map
}
