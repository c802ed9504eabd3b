package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/command"
	"tend/resource"
)

// longestBody is how much of a body, or of a command's output, is matched.
const longestBody = 1 << 20

func (s *spec) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	err := s.try(ctx, env)
	if env.Daemon {
		err = s.tolerate(env, err)
	}
	switch {
	case err == nil:
	case env.DryRun:
		// What it probes may be among the changes that the plan has not made.
		err = resource.Missing(err)
	case !env.Daemon:
		err = s.keepTrying(ctx, env, err)
	}
	return resource.Plan{Outputs: outputs{Healthy: err == nil}}, err
}

// keepTrying tries until ctx ends, more often at first, since most waits are short.
func (s *spec) keepTrying(ctx context.Context, env *resource.Env, failure error) error {
	for pause := shortestInterval; ; pause = min(2*pause, s.Interval) {
		if !routine.Sleep(ctx, pause) {
			return failure
		}
		err := s.try(ctx, env)
		if err == nil {
			return nil
		}
		// A try that the end of the wait cut short says less than the one before it.
		if deadline, limited := ctx.Deadline(); ctx.Err() == nil && (!limited || time.Now().Before(deadline)) {
			failure = err
		}
	}
}

func (s *spec) try(ctx context.Context, env *resource.Env) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.AttemptTimeout, fmt.Errorf("no answer within %s", s.AttemptTimeout))
	defer cancel()
	switch {
	case s.HTTP != "":
		return s.tryHTTP(ctx, env)
	case s.TCP != "":
		return s.tryTCP(ctx)
	}
	return s.tryCommand(ctx, env)
}

func (s *spec) tryTCP(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.TCP)
	if err != nil {
		return fmt.Errorf("connect to %s: %w", s.TCP, rootCause(err))
	}
	return conn.Close()
}

func (s *spec) tryCommand(ctx context.Context, env *resource.Env) error {
	result, err := command.Run(ctx, s.invocation())
	switch {
	case err != nil:
		return err
	case result.Code == 0:
		return s.matchAgainst("its output", []byte(result.Stdout))
	case len(env.Secrets) > 0:
		return errors.New(result.Status())
	}
	return result.Err()
}

func (s *spec) matchAgainst(what string, text []byte) error {
	matches, err := regexp.Match(s.Match, text)
	if err == nil && !matches {
		return fmt.Errorf("%s does not match %q", what, s.Match)
	}
	return err
}

// rootCause drops the addresses from a network error. They may be secret, and
// the local port would make each failure look like a new one.
func rootCause(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	return err
}

func (*spec) Withdraws() bool { return true }

// Withdraw probes nothing. What does not run here is not healthy here.
func (*spec) Withdraw(context.Context, *resource.Env) (resource.Plan, error) {
	return resource.Plan{Outputs: outputs{}}, nil
}
