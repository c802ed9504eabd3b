package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"tend/internal/api/control"
	"tend/internal/cli/agentless"
	"tend/internal/cli/hosts"
	"tend/internal/cli/judged"
	"tend/internal/engine"
	"tend/internal/host/secrets"
)

// serveCommand is what runs on a host that is reached by SSH.
type serveCommand struct {
	Folder string `arg:""`
}

func (c *serveCommand) Run(a *app) error {
	// A lost connection must stop the work in good order, not kill it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return agentless.Serve(a.ctx, c.Folder, a.stdin, a.stdout, func(ctx context.Context, task hosts.Task, program agentless.Program) (answer hosts.Answer) {
		log := &hosts.Log{}
		host := &app{ctx: ctx, kinds: a.kinds, fleet: a.fleet, stderr: log}
		err := errors.New("this tend does not know the task")
		if task.Pass != nil {
			answer.Report, err = passAsSent(host, task.Pass, program.Dir)
		} else if task.Install != nil {
			answer.Install, err = installDaemon(host, *task.Install, program)
		}
		answer.Log = log.String()
		answer.Fail(err, ctx.Err() != nil)
		answer.ShortenSources(program.Dir + "/")
		return answer
	})
}

// configure reads a command line as this host would, with its config file.
func (a *app) configure(args ...string) (*commands, error) {
	table, parsed, err := parse(args)
	if err != nil {
		return nil, err
	}
	if args, err = withConfigFile(args, parsed, table.Config); err != nil {
		return nil, err
	}
	if table, _, err = parse(args); err != nil {
		return nil, fmt.Errorf("in the config file: %w", err)
	}
	a.globalFlags = &table.globalFlags
	return table, nil
}

func passAsSent(a *app, t *hosts.Pass, program string) (*judged.Report, error) {
	args := []string{"apply", program}
	if t.DryRun {
		args[0] = "plan"
	}
	for _, flag := range t.Flags {
		args = append(args, string(flag))
	}
	table, err := a.configure(args...)
	if err != nil {
		return nil, err
	}
	stateDir, err := a.stateDir()
	if err != nil {
		return nil, err
	}
	flags := &table.Plan.passFlags
	if !t.DryRun {
		flags = table.Apply.confirmed()
		if status, err := (control.Client{StateDir: stateDir}).Status(a.ctx); err == nil && status.Daemon != nil {
			return nil, errors.New("the host's own daemon is running, so nothing was changed; deploy to it, give it the program with tend setup daemon, or stop it")
		}
	}
	for _, key := range t.Identities {
		file, err := inMemory(key)
		if err != nil {
			return nil, fmt.Errorf("--send-identity: %w", err)
		}
		defer file.Close()
		flags.Identity = append(secrets.IdentityFiles(stateDir, flags.Identity), file.Name())
	}
	flags.origin = t.Origin
	r, err := flags.pass(a, t.DryRun, t.Policies, func(engine.Progress) {})
	if r.Version == 0 {
		return nil, err
	}
	return &r, err
}

// inMemory makes a file that is on no disk, and goes with this process.
func inMemory(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("identity", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), fmt.Sprint("/proc/self/fd/", fd))
	_, err = file.Write(content)
	return file, err
}
