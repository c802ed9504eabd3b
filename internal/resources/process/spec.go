package process

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/command"
	"tend/resource"
)

type spec struct {
	Label       string            `tend:"label,name" doc:"Any name for the process."`
	Run         resource.Command  `tend:"run" doc:"The command, which a running process must have. A list is the program and its arguments, used as they are; a string goes to sh -c."`
	State       string            `tend:"state" enum:"running,stopped,absent" doc:"Whether it runs. Absent is the same as stopped."`
	Cwd         string            `tend:"cwd,path" doc:"The working directory; / by default."`
	Env         map[string]string `tend:"env" doc:"Environment variables to set."`
	User        string            `tend:"user,orint" doc:"The user, by name or id, who runs it, with that user's groups, HOME, USER and LOGNAME."`
	StopSignal  string            `tend:"stop_signal" doc:"The signal that asks it to stop, such as INT or SIGQUIT."`
	StopTimeout time.Duration     `tend:"stop_timeout" doc:"How long it has to stop before it is killed; at most 4m."`
	Settle      time.Duration     `tend:"settle" doc:"How long it must stay up for its start to count as a success."`

	supervisor *supervisor
}

// longestStop leaves time for a start within the default timeout of a run.
const longestStop = 4 * time.Minute

func (s *spec) shouldRun() bool { return s.State == "running" }

func (s *spec) stopSignal() syscall.Signal {
	return unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(s.StopSignal), "SIG"))
}

func (s *spec) Validate() error {
	faults := []error{command.Validate("run", s.Run), command.ValidateEnv(s.Env)}
	if s.shouldRun() && s.Run.IsZero() {
		faults = append(faults, resource.Invalid("run", "a running process needs a command"))
	}
	if s.stopSignal() == 0 {
		faults = append(faults, resource.Invalid("stop_signal", "must name a signal, such as TERM, INT or QUIT"))
	}
	if s.StopTimeout <= 0 || s.StopTimeout > longestStop {
		faults = append(faults, resource.Invalid("stop_timeout", "must be above 0 and at most 4m"))
	}
	if s.Settle < 0 {
		faults = append(faults, resource.Invalid("settle", "must not be negative"))
	}
	return errors.Join(faults...)
}

func (s *spec) invocation() command.Spec {
	return command.Spec{
		Command: s.Run, Dir: s.Cwd, User: s.User, Env: s.Env,
		StopSignal: s.stopSignal(), Grace: s.StopTimeout, Sweep: true,
	}
}

func (s *spec) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	found := s.look(env)
	from, to := found.state, "running"
	switch {
	case !s.shouldRun() && !found.running:
		return resource.Plan{}, nil
	case !s.shouldRun():
		return transition(from, "stopped", func(ctx context.Context) error { return s.Stop(ctx, env) }), nil
	case !found.running:
	case env.Refresh || !found.current:
		to = "restarted"
	default:
		return resource.Plan{}, nil
	}
	plan := transition(from, to, func(ctx context.Context) error { return s.restart(ctx, env) })
	plan.Revives = !found.running
	// What runs now is not stopped for a command that could not start.
	err := command.Check(ctx, s.invocation())
	if command.IsMissing(err) {
		err = resource.Missing(err)
	}
	return plan, err
}

func transition(from, to string, apply func(context.Context) error) resource.Plan {
	return resource.Plan{Changes: []resource.Change{{Field: "state", From: from, To: to}}, Apply: apply}
}

func (s *spec) restart(ctx context.Context, env *resource.Env) error {
	if !env.Daemon {
		env.Log.Warn("a process stops when tend apply ends; use tend run to keep it running")
	}
	s.supervisor.stop(s.Label)
	if err := s.supervisor.start(ctx, env, s.invocation(), s.Settle); err != nil {
		return err
	}
	return s.remember(env)
}

// Stop is also called on a spec that has only its name.
func (s *spec) Stop(context.Context, *resource.Env) error {
	s.supervisor.stop(s.Label)
	return nil
}

func (s *spec) Watches() []resource.Watch {
	return []resource.Watch{{Feed: s.supervisor, Topic: s.Label}}
}

func (s *spec) Relations() resource.Relations {
	return resource.Relations{Needs: s.invocation().Needs(), Absent: s.State == "absent"}
}

func (s *spec) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

func (*spec) Withdraws() bool { return true }

func (s *spec) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	stopped := *s
	stopped.State = "stopped"
	return stopped.Check(ctx, env)
}
