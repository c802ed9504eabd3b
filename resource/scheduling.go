package resource

import "time"

// Scheduled is a Spec with a say in how it is run.
type Scheduled interface {
	// Scheduling looks only at the spec.
	Scheduling() Scheduling
}

// Scheduling says how a resource is run.
type Scheduling struct {
	_ keyed

	// Slow resources run commands or wait on others. They have workers of
	// their own, so they never delay a quick repair.
	Slow bool
	// Poll is the default interval for state that sends no events.
	Poll time.Duration
	// Timeout replaces the engine's default for a run.
	Timeout time.Duration
	// Lock names a lock that the resource takes, unless the program gives it one. Those that
	// wait for it hold no worker, and their timeouts have not begun.
	Lock string
	// Batch groups the resources that are ready at the same time into one run.
	Batch Batch
}

// Batch names a group of resources whose plans' Steps are applied together.
type Batch struct {
	_ keyed

	// Key is empty for a resource that runs alone. Kinds may share a key.
	Key string
	// Limit, if set, caps a run's size, and lets several runs go on at once.
	// Without it there is one run at a time.
	Limit int
	// Whole has an event for one member count for all, so that they are repaired in one run.
	Whole bool
}
