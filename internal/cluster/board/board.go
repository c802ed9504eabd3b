// Package board carries exports and shares between nodes, and keeps the last that was known of them.
package board

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Config is what a Board needs.
type Config struct {
	// Conn is nil for a lone node, which sees only what it posts itself. It must outlast the Board.
	Conn *store.Conn
	// Cluster tells one cluster from another, so that a node that moves does not act on what it knew of the last.
	Cluster string
	// Self is the whole roster of a lone node.
	Self fleet.Member
	// Dir is a private folder for what is last known. It may not exist yet.
	Dir string
	// Grace stands in for fleet.DefaultGrace. It is negative for never.
	Grace time.Duration
	// ReadOnly is set when nothing may be posted, renewed or stored.
	ReadOnly bool
	Log      *slog.Logger
}

// Board is a fleet.Board.
type Board struct {
	config Config
	// node is this node's name in keys.
	node   string
	timing timing
	roster fleet.Roster
	// grace is the fleet.Grace that stands in for the default.
	grace atomic.Int64
	// life ends at Close, and workers with it.
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	// turn is held from before a transaction is sent until its result has been seen. It guards fence.
	turn chan struct{}
	// fence is the last known revision of the node's fence key.
	fence int64

	mu sync.Mutex
	// calls are to listeners, and are made by unlock.
	calls []func()
	// tables are by prefix.
	tables map[string]*table
	cache  cache
	own    own
	leases leases
	outage outage
}

// Open loads what was last known, and does not wait for the store.
func Open(config Config) (*Board, error) {
	b := &Board{config: config, node: loneNode, roster: loneRoster{config.Self}, turn: make(chan struct{}, 1), own: newOwn(), leases: leases{}}
	b.life, b.end = context.WithCancel(context.Background())
	b.SetGrace(config.Grace)
	if b.isLone() {
		if lost, err := b.load(origin{}); err != nil {
			b.end()
			return nil, err
		} else if lost {
			b.awaitReposts()
		}
		return b, nil
	}
	b.node, b.timing, b.roster = config.Conn.Node(), timing{config.Conn.Timing()}, &roster{board: b}
	if _, err := b.load(origin{Node: b.node, Cluster: config.Cluster}); err != nil {
		b.end()
		return nil, err
	}
	b.outage.opened = time.Now()
	b.workers.Go(b.watchContact)
	if !config.ReadOnly {
		b.workers.Go(b.saveBehind)
		b.workers.Go(b.keepLeases)
		b.workers.Go(b.keepOwn)
	}
	return b, nil
}

func (b *Board) isLone() bool { return b.config.Conn == nil }

// Roster gives the cluster's members.
func (b *Board) Roster() fleet.Roster { return b.roster }

// Close stores what is known. What the node has posted stays, for its grace.
func (b *Board) Close() error {
	// Under the lock, so that no worker starts later.
	b.locked(b.end)()
	b.workers.Wait()
	if b.config.ReadOnly {
		return nil
	}
	if !b.isLone() {
		// A run that was over before its first renewal is a sign of life too.
		ctx, cancel := context.WithTimeout(context.Background(), b.timing.Request())
		defer cancel()
		b.renewDue(ctx, 0)
		b.locked(b.stamp)()
	}
	return b.save()
}

// unlock releases mu and then calls the listeners, who may so hold locks of their own when they call the board.
func (b *Board) unlock() {
	calls := b.calls
	b.calls = nil
	b.mu.Unlock()
	for _, call := range calls {
		call()
	}
}

// listeners are functions that can be taken out again.
type listeners[Func any] map[*Func]struct{}

func (l *listeners[Func]) add(listener Func) (remove func()) {
	if *l == nil {
		*l = listeners[Func]{}
	}
	(*l)[&listener] = struct{}{}
	return func() { delete(*l, &listener) }
}

// locked gives a function that runs work under mu.
func (b *Board) locked(work func()) func() {
	return func() {
		b.mu.Lock()
		defer b.unlock()
		work()
	}
}
