// Package exchange lets a voter ask a node that listens on no port. The voter rings, by writing a key that the node
// watches, and the node dials back and opens a line. Each line carries one question and its answer. When one is taken
// the node opens the next, so questions that follow one another need no more rings. A line that stays idle is closed.
package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/store"
)

const (
	idleLimit = 30 * time.Second
	// mostIdle is how many lines one node may have waiting.
	mostIdle = 4
	// pieceSize is the most that one message carries.
	pieceSize = 64 << 10
)

var errHungUp = errors.New("the connection to it has ended")

// patience is how long a node may be silent: as long as it takes to count as dead.
func patience(timing store.Timing) time.Duration { return max(5*timing.Probe(), 5*time.Second) }

// Exchange is a voter's end.
type Exchange struct {
	timing store.Timing
	ring   func(ctx context.Context, node string) error

	mu    sync.Mutex
	jacks map[string]*jack
}

// jack is where one node's lines and the questions for it meet. It exists while there are any of either, or a line is due.
type jack struct {
	calls       chan *call
	users, idle int
	// due is when a line that is on its way should have come.
	due time.Time
}

type call struct {
	ctx      context.Context
	question []byte
	answer   *io.PipeWriter
}

// New makes an exchange. ring tells a node to dial back.
func New(timing store.Timing, ring func(ctx context.Context, node string) error) *Exchange {
	return &Exchange{timing: timing, ring: ring, jacks: map[string]*jack{}}
}

func (e *Exchange) plug(node string) (j *jack, unplug func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if j = e.jacks[node]; j == nil {
		j = &jack{calls: make(chan *call)}
		e.jacks[node] = j
	}
	j.users++
	return j, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if j.users--; j.users == 0 {
			delete(e.jacks, node)
		}
	}
}

// Ask is as in fleet.Relay.
func (e *Exchange) Ask(ctx context.Context, node string, question []byte) io.ReadCloser {
	ctx, cancel := context.WithCancel(ctx)
	from, to := io.Pipe()
	context.AfterFunc(ctx, func() { to.CloseWithError(context.Cause(ctx)) })
	if err := e.place(node, &call{ctx, question, to}); err != nil {
		to.CloseWithError(err)
	}
	return reply{from, cancel}
}

type reply struct {
	io.Reader
	hangUp func()
}

func (r reply) Close() error {
	r.hangUp()
	return nil
}

// place hands a call to a line. It rings more than once, since a node that is changing voters may miss a ring.
func (e *Exchange) place(node string, c *call) error {
	j, unplug := e.plug(node)
	defer unplug()
	ctx, cancel := context.WithTimeout(c.ctx, patience(e.timing))
	defer cancel()
	for {
		if e.mustRing(j) {
			if err := e.ring(ctx, node); err != nil {
				return err
			}
		}
		select {
		case j.calls <- c:
			return nil
		case <-ctx.Done():
			if c.ctx.Err() != nil {
				return context.Cause(c.ctx)
			}
			return fmt.Errorf("it has not called this voter back within %s; it may be frozen, or unable to reach this voter", patience(e.timing))
		case <-time.After(e.timing.Election()):
		}
	}
}

func (e *Exchange) mustRing(j *jack) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if j.idle > 0 || time.Now().Before(j.due) {
		return false
	}
	j.due = time.Now().Add(e.timing.Request())
	return true
}

// Serve holds a line until it has carried a call, or has been idle for long enough.
func (e *Exchange) Serve(caller desk.Caller, line grpc.ServerStream) error {
	j, unplug := e.plug(caller.Node.Name)
	defer unplug()
	c, err := e.await(line.Context(), j)
	if c != nil {
		// The jack must last until the node's next line is due, which may come after the next question.
		_, release := e.plug(caller.Node.Name)
		time.AfterFunc(e.timing.Election(), release)
		ctx, end := context.WithCancelCause(c.ctx)
		defer end(nil)
		defer context.AfterFunc(line.Context(), func() { end(errHungUp) })()
		// The line's reads end only when this function returns.
		go func() { end(e.carry(line, c, end)) }()
		<-ctx.Done()
		c.answer.CloseWithError(context.Cause(ctx))
	}
	return err
}

func (e *Exchange) await(ctx context.Context, j *jack) (c *call, err error) {
	e.mu.Lock()
	j.idle++
	crowded := j.idle > mostIdle
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if j.idle--; c != nil {
			j.due = time.Now().Add(e.timing.Election())
		}
	}()
	if crowded {
		return nil, status.Error(codes.ResourceExhausted, "this node has enough lines open")
	}
	select {
	case c = <-j.calls:
	case <-ctx.Done():
	case <-time.After(idleLimit):
	}
	return c, nil
}

// carry ends with io.EOF once the answer is whole. The time that the asker takes to read does not count as silence.
func (e *Exchange) carry(line grpc.ServerStream, c *call, end func(error)) error {
	limit := patience(e.timing)
	silence := time.AfterFunc(limit, func() { end(fmt.Errorf("it has been silent for %s", limit)) })
	defer silence.Stop()
	if line.SendMsg(wrapperspb.Bytes(c.question)) != nil {
		return errHungUp
	}
	for {
		var piece wrapperspb.BytesValue
		if err := line.RecvMsg(&piece); errors.Is(err, io.EOF) {
			return err
		} else if err != nil {
			return errHungUp
		}
		if silence.Stop(); len(piece.Value) > 0 {
			if _, err := c.answer.Write(piece.Value); err != nil {
				return err
			}
		}
		silence.Reset(limit)
	}
}
