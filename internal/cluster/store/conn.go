// Package store is a node's connection to etcd, and the layout of its keys.
package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/base/routine"
)

// Config is what a Conn needs.
type Config struct {
	Node string
	// Serial is that of the node's record, or zero if etcd may choose the numbers of leases.
	Serial int32
	// Endpoints are the voters, in the order of preference.
	Endpoints []string
	// Epoch is the earliest that a voter may be in.
	Epoch Epoch
	// Connect makes a client for one endpoint, and does not wait for it.
	Connect func(endpoint string) (*clientv3.Client, error)
	Timing  Timing
}

// Conn talks to one voter at a time, and moves to another when that one cannot show a quorum.
// etcd's own balancer would go on sending a share of all requests to a frozen voter.
type Conn struct {
	config Config
	doubts chan struct{}
	stop   context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	session *Session
	contact Contact
	// changed is closed, and replaced, when session does.
	changed chan struct{}
}

// Session is a stretch of time with one voter, in one epoch.
type Session struct {
	Client   *clientv3.Client
	Endpoint string
	Epoch    Epoch
	// revision is the store's when the session began.
	revision int64
	ctx      context.Context
	end      context.CancelFunc
}

// Bind gives a context that also ends with the session.
func (s *Session) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unhook := context.AfterFunc(s.ctx, cancel)
	return ctx, func() {
		unhook()
		cancel()
	}
}

// Contact says how the node stands with the store.
type Contact struct {
	// Endpoint is empty while no voter shows a quorum, and Err then says why.
	Endpoint string
	Err      error
	// Last is when one last did, or zero if none has since the Conn was opened.
	Last time.Time
}

// ErrClosed is the error of a Conn that has been closed.
var ErrClosed = errors.New("the connection to the cluster is closed")

// Open starts connecting, and does not wait.
func Open(config Config) *Conn {
	ctx, stop := context.WithCancel(context.Background())
	c := &Conn{config: config, doubts: make(chan struct{}, 1), stop: stop, done: make(chan struct{}), changed: make(chan struct{})}
	go c.keep(ctx)
	return c
}

// Close ends the session, and all that waits for one.
func (c *Conn) Close() {
	c.stop()
	<-c.done
}

// Node gives the name of this node.
func (c *Conn) Node() string { return c.config.Node }

// Timing gives the cluster's intervals.
func (c *Conn) Timing() Timing { return c.config.Timing }

// SetEndpoints replaces the voters.
func (c *Conn) SetEndpoints(endpoints []string) {
	c.mu.Lock()
	c.config.Endpoints = slices.Clone(endpoints)
	c.mu.Unlock()
	c.Doubt()
}

// Require has the Conn refuse voters that are in an earlier epoch.
func (c *Conn) Require(epoch Epoch) {
	c.mu.Lock()
	c.config.Epoch = epoch
	c.mu.Unlock()
	c.Doubt()
}

// Contact says how things stand now. changed is closed when the session next begins or ends.
func (c *Conn) Contact() (contact Contact, changed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.contact, c.changed
}

// Doubt has the voter probed now, and the others soon after if it is slow. It is for those who cannot wait for the routine probe.
func (c *Conn) Doubt() {
	routine.Signal(c.doubts)
}

// Session waits until a voter has shown a quorum.
func (c *Conn) Session(ctx context.Context) (*Session, error) {
	for {
		c.mu.Lock()
		session, changed, reason := c.session, c.changed, c.contact.Err
		c.mu.Unlock()
		if session != nil {
			return session, nil
		}
		select {
		case <-changed:
		case <-c.done:
			return nil, ErrClosed
		case <-ctx.Done():
			if contact, _ := c.Contact(); contact.Err != nil {
				reason = contact.Err
			}
			return nil, &UnreachableError{Reason: reason, ended: ctx.Err()}
		}
	}
}

// UnreachableError says that a caller gave up while no voter showed a quorum.
type UnreachableError struct {
	// Reason is the last voter's failure, or nil if there has been none yet.
	Reason error
	ended  error
}

func (e *UnreachableError) Error() string {
	if e.Reason == nil {
		return "no voter with a quorum answers"
	}
	return "no voter with a quorum answers: " + e.Reason.Error()
}

func (e *UnreachableError) Unwrap() error { return e.ended }

// note records the result of a round of probes: the session that answered, or why none did.
func (c *Conn) note(session *Session, err error) {
	c.mu.Lock()
	old := c.session
	if c.contact.Endpoint, c.contact.Err = "", err; session != nil {
		c.contact.Endpoint, c.contact.Last = session.Endpoint, time.Now()
	}
	if c.session = session; old != session {
		close(c.changed)
		c.changed = make(chan struct{})
	}
	c.mu.Unlock()
	if old != nil && old != session {
		old.close()
	}
}

func (s *Session) close() {
	s.end()
	s.Client.Close()
}
