// Package engine keeps a host converged on a graph of resources.
//
// One goroutine, the driver, owns the scheduler and all the bookkeeping. Runs
// go to a bounded number of workers, so an idle resource costs no goroutine.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/base/keyed"
	"tend/internal/engine/sched"
	"tend/internal/host/litter"
	"tend/internal/host/state"
	"tend/internal/host/watch"
	"tend/internal/model/desired"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	quickWorkers = 16
	// urgentWorkers are for withdrawals and elections alone.
	urgentWorkers  = 256
	defaultTimeout = 5 * time.Minute
	// stopGrace is how long runs may go on once the engine is asked to stop.
	stopGrace = 2 * time.Second
)

var errStopping = errors.New("tend is stopping")

// Config is what an Engine needs.
type Config struct {
	Kinds *schema.Set
	Store *state.Store
	Log   *slog.Logger
	// Hub makes the engine a daemon, which watches, polls and retries. Without one it converges once.
	Hub *watch.Hub
	// Fleet gives elections and cluster-wide locks.
	Fleet *fleet.Link

	// DryRun changes nothing, and shows the refreshes that changes would cause.
	DryRun bool
	// Preview, if set, makes it a dry run beside a live engine. Engine.Beside sets it.
	Preview *Preview
	// Audit treats every resource as audited.
	Audit bool
	// Pauses are in force from the start. If PausesKnown is set, no change begins until that is closed, since there may be more.
	Pauses      pause.Set
	PausesKnown <-chan struct{}
	// HasPeers is set in a cluster, where another node can take a seat that a paused one leaves.
	HasPeers bool
	// Jobs is how many slow resources may run at once.
	Jobs int
	// Resync is the longest that a daemon goes without checking a resource, or zero.
	Resync time.Duration
	// RemovalLimit is the percentage of resources that may be undone or purged at once without Confirm.
	RemovalLimit int
	// Program tells the node's own program from others that use the Store, whose work is undone only after Confirm.
	// It is empty where deploys give the program, since their plans show each removal.
	Program string

	// Secrets, if set, lists the secrets as the program has read them, before any became part of a field. Workers call it.
	Secrets func() []value.Value

	// OnEvent and OnReport are called by the driver, and must not block.
	OnEvent  func(Event)
	OnReport func(Report)
	// OnRest, if set, is called like them, whenever the driver has done something and no run is under way.
	OnRest func()

	// stallInterval, if set, replaces the default.
	stallInterval time.Duration
}

// Report is the latest result of an observed resource.
type Report struct {
	ID resource.ID
	// Spec is the one that ran.
	Spec    *desired.Spec
	Outcome report.Outcome
	// Outputs is a record, or null if there are none.
	Outputs value.Value
	// Withheld is set when the resource's dependants wait until an Update releases it.
	Withheld bool
}

// Engine enforces a graph. Its methods are safe for concurrent use, and take effect in order.
type Engine struct {
	config Config
	start  time.Time

	mu      sync.Mutex
	calls   []func()
	noticed []*member
	wake    chan struct{}

	// runContext ends when the runs under way must stop.
	runContext context.Context
	abort      context.CancelCauseFunc
	done       chan struct{}

	paths   *pathIndex
	wanted  wantedIndex
	secrets secretIndex
	// undosEnded counts the undos that have let go of their paths.
	undosEnded atomic.Uint32

	// seats is nil for a program that has neither elections nor cluster-wide locks.
	seats    fleet.Seats
	seatNews atomic.Bool

	// The rest belongs to the driver.
	scheduler *sched.Scheduler
	members   keyed.Set[resource.ID, *member]
	observed  map[resource.ID]bool
	// resources counts the members that are resources of the program, and ran those of them that have run.
	resources, ran int
	spared         []string
	departures
	lateRefreshes
	pausing
	journal journal
	reverts
	stalls
	repos repos
	// interrupts cut off the runs that are under way, where that harms nothing else.
	interrupts        map[resource.ID]interruption
	updated, stopping bool
	waiters           []waiter

	elections map[string]*election
	locks     map[string]*clusterLock
	// locksKnown is set once the cluster has said which locks this node holds.
	locksKnown bool
	// alarm is when those must next be reviewed, or zero.
	alarm sched.Time
}

// interruption cuts off a member's run, which may outlast the member.
type interruption struct {
	member *member
	cancel context.CancelCauseFunc
}

// Start makes an engine with an empty graph. It must be stopped.
func Start(config Config) *Engine {
	e := &Engine{
		config:    config,
		start:     time.Now(),
		wake:      make(chan struct{}, 1),
		done:      make(chan struct{}),
		paths:     newPathIndex(),
		scheduler: sched.New(sched.Limits{Quick: quickWorkers, Slow: max(config.Jobs, 1), Urgent: urgentWorkers}),
		observed:  map[resource.ID]bool{},
		elections: map[string]*election{},
		locks:     map[string]*clusterLock{},

		interrupts: map[resource.ID]interruption{},
	}
	if config.Fleet != nil {
		e.seats = config.Fleet.Seats
	}
	e.runContext, e.abort = context.WithCancelCause(litter.With(context.Background(), config.Store.Litter()))
	e.brake.pauses, e.brake.changing = config.Pauses, map[*task]struct{}{}
	e.formerTags, e.unmade, e.postponed = map[resource.ID][]string{}, map[resource.ID]struct{}{}, map[resource.ID]struct{}{}
	e.repos = repos{}
	e.resetStalls()
	e.loadRecords()
	go e.drive()
	return e
}

// Stop starts no more runs, gives those under way a moment, cuts them off,
// and stops what resources keep running. Snapshot still works afterwards.
func (e *Engine) Stop() {
	e.post(func() { e.stopping = true })
	grace := time.AfterFunc(stopGrace, func() { e.abort(errStopping) })
	<-e.done
	grace.Stop()
	e.abort(errStopping)
	for _, kind := range e.config.Kinds.Kinds() {
		if kind.Close == nil || e.config.Preview != nil {
			continue
		}
		if err := schema.Guard(func() error { kind.Close(); return nil }); err != nil {
			e.config.Log.Error("cannot close a kind", "kind", kind.Name, "error", err)
		}
	}
}

func (e *Engine) isDaemon() bool { return e.config.Hub != nil }

func (e *Engine) now() sched.Time { return time.Since(e.start) + 1 }
