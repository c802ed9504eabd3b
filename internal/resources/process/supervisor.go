package process

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/command"
	"tend/internal/resources/internal/broadcast"
	"tend/resource"
)

// supervisor holds the children, and is the feed of their exits. The engine never runs one resource twice at once.
type supervisor struct {
	audience broadcast.Audience

	mu       sync.Mutex
	children map[string]*child
}

// child is a command that was started. Its methods take nil for none.
type child struct {
	invocation command.Spec
	process    *command.Process
	// logged is closed once it has ended, and all its output is in the log.
	logged chan struct{}
}

func (c *child) isRunning() bool {
	return c != nil && !routine.IsClosed(c.process.Done())
}

func (c *child) state() string {
	switch {
	case c == nil:
		return "stopped"
	case c.isRunning():
		return "running"
	}
	result, _ := c.process.Wait() // One that tend stopped is no longer held.
	return "ended (" + result.Status() + ")"
}

func (s *supervisor) child(label string) *child {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.children[label]
}

// start starts a command, and fails unless it is still running after settle.
func (s *supervisor) start(ctx context.Context, env *resource.Env, invocation command.Spec, settle time.Duration) error {
	label, out := env.ID.Name, newOutput(env)
	stdout, stderr := out.stream("stdout"), out.stream("stderr")
	process, err := command.Start(context.WithoutCancel(ctx), invocation, stdout, stderr)
	if err != nil {
		return err
	}
	c := &child{invocation: invocation, process: process, logged: make(chan struct{})}
	s.mu.Lock()
	s.children[label] = c
	s.mu.Unlock()

	settled := make(chan bool, 1)
	go func() {
		_, err := process.Wait()
		stdout.flush()
		stderr.flush()
		close(c.logged)
		// A failed start is no event, or it would be tried again without the engine's backoff.
		if <-settled && !errors.Is(err, command.ErrStopped) {
			s.audience.Publish(label)
		}
	}()
	select {
	case <-c.logged:
		settled <- false
		result, _ := process.Wait()
		return out.explain(fmt.Errorf("it ended right after starting, %s", describeEnd(result)))
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(settle):
	}
	settled <- true
	return err
}

func describeEnd(result command.Result) string {
	if result.Signal != 0 {
		return result.Status()
	}
	return "with " + result.Status()
}

func (s *supervisor) stop(label string) {
	s.mu.Lock()
	c := s.children[label]
	delete(s.children, label)
	s.mu.Unlock()
	if c != nil {
		c.process.Stop()
		<-c.logged
	}
}

// Run implements resource.Feed.
func (s *supervisor) Run(ctx context.Context, publisher resource.Publisher) error {
	defer s.audience.Join(publisher)()
	publisher.Ready()
	<-ctx.Done()
	return nil
}

func (s *supervisor) String() string { return "processes" }
