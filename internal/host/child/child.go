// Package child keeps a program running that answers requests on its standard input and output, whatever their format.
//
// It is started when it is first needed. One that crashes, hangs, floods its output or breaks its protocol
// is killed with its process group, and started again with backoff. It dies with tend.
package child

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"tend/internal/host/command"
)

const (
	// Limit is how many bytes a child may write to each of its streams for one request.
	Limit = 16 << 20

	greetingTimeout = 30 * time.Second
	firstDelay      = 50 * time.Millisecond
	longestDelay    = 30 * time.Second
	// longestWait is how much of a delay a request sits out. So one bad request
	// fails no other, while a child that is quite broken fails thousands at once.
	longestWait = 500 * time.Millisecond
)

// Config says how to run a child.
type Config struct {
	// Command is called before each start.
	Command func() (command.Spec, error)
	// Greet is the first exchange with each new process.
	Greet func(*Conn) error
	// Turn may be shared by children that must not work at the same time. By default the child has its own.
	Turn Turn
	Log  *slog.Logger
}

// Turn lets one exchange go on at a time.
type Turn chan struct{}

// NewTurn makes a Turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Child is one supervised program. It is safe for concurrent use, and must be stopped.
type Child struct {
	config  Config
	stopped context.Context
	stop    context.CancelFunc

	// busy guards the rest. Unlike the turn it is this child's alone, so that Stop waits for no other.
	busy Turn
	// conn is nil while no process runs.
	conn *Conn
	// delay is zero unless the last exchange failed, with fault. No process starts before due.
	delay time.Duration
	due   time.Time
	fault error
}

// New starts nothing yet.
func New(config Config) *Child {
	if config.Turn == nil {
		config.Turn = NewTurn()
	}
	c := &Child{config: config, busy: NewTurn()}
	c.stopped, c.stop = context.WithCancel(context.Background())
	return c
}

// Talk makes one exchange, in which the child is sent secrets. An error from talk says that the process
// cannot be trusted any more, and ends it; a refusal that is part of the protocol is no such error.
// What Talk returns has the end of the child's standard error, and no secret.
func (c *Child) Talk(ctx context.Context, secrets []string, talk func(*Conn) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.stopped, func() { cancel(command.ErrStopped) })()
	for _, turn := range [...]Turn{c.config.Turn, c.busy} {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return fmt.Errorf("it was still busy with another request: %w", context.Cause(ctx))
		}
	}
	if err := c.ensure(ctx); err != nil {
		return err
	}
	c.conn.secrets.add(secrets)
	if err := c.conn.exchange(ctx, talk); err != nil {
		return c.failed(err)
	}
	// Not before an exchange, which would lose the last words of a process that is ending just then.
	c.conn.stderr.reset()
	c.delay = 0
	return nil
}

// ensure starts a process unless one runs.
func (c *Child) ensure(ctx context.Context) error {
	if c.stopped.Err() != nil {
		return command.ErrStopped
	}
	if c.conn != nil && c.conn.hasEnded() {
		c.config.Log.Warn("it ended between requests, and is started again", "cause", c.conn.kill(errGone))
		c.conn = nil
	}
	if c.conn != nil {
		return nil
	}
	if err := c.sitOut(ctx); err != nil {
		return err
	}
	spec, err := c.config.Command()
	if err == nil {
		c.conn, err = open(spec)
	}
	if err == nil {
		ctx, cancel := context.WithTimeoutCause(ctx, greetingTimeout, fmt.Errorf("timed out after %s", greetingTimeout))
		defer cancel()
		err = c.conn.exchange(ctx, c.config.Greet)
	}
	if err != nil {
		return c.failed(err)
	}
	return nil
}

func (c *Child) sitOut(ctx context.Context) error {
	wait := time.Until(c.due)
	if wait > longestWait {
		return fmt.Errorf("it keeps failing, so its next start is delayed by %s; last time %w", c.delay, c.fault)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Child) failed(err error) error {
	if c.conn != nil {
		err = c.conn.kill(err)
	}
	c.delay = min(max(2*c.delay, firstDelay), longestDelay)
	c.conn, c.fault, c.due = nil, err, time.Now().Add(c.delay)
	return err
}

// Stop cuts off an exchange that is under way, and returns once the process group has ended.
// An idle child is first given the end of its input, and a moment to leave by itself.
func (c *Child) Stop() {
	c.stop()
	c.busy <- struct{}{}
	defer func() { <-c.busy }()
	if c.conn != nil {
		c.conn.dismiss()
		c.conn = nil
	}
}
