package resource

import "context"

// Watched is a Spec that names the events after which it should be checked again.
type Watched interface {
	// Watches looks only at the spec. A daemon subscribes before the first check.
	// What depends on the host is for Env.Watch.
	Watches() []Watch
}

// Watch names a source of events: a path, or a topic of a feed.
// An event only ever means "look again".
type Watch struct {
	_ keyed

	// Path is absolute, and need not exist. Its ancestors are watched too.
	Path  string
	Scope Scope
	// Follow also watches what Path leads to when it is a symbolic link.
	Follow bool

	Feed  Feed
	Topic string
}

// Scope says how far beneath a path a Watch reaches.
type Scope uint8

const (
	// Entry is the path's own existence, metadata and content.
	Entry Scope = iota
	// Children adds a directory's direct entries.
	Children
	// Tree adds everything beneath a directory.
	Tree
)

// Feed is a source of events, such as a netlink socket, shared by all who
// watch it. It must be comparable: equal feeds are started once.
type Feed interface {
	// Run publishes until ctx ends, calling Ready once it is subscribed. If it
	// returns early it is started again with backoff, and all its watchers look again.
	Run(ctx context.Context, publisher Publisher) error
	// String names the feed in logs.
	String() string
}

// Publisher takes a feed's events. No method blocks. Only tend implements it, so it may gain methods.
type Publisher interface {
	// Ready says that no later change will be missed.
	Ready()
	// Publish wakes the watchers of a topic, and those that named none.
	Publish(topic string)
	// PublishAll wakes every watcher, as after lost events.
	PublishAll()
}
