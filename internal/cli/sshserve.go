package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"tend/internal/api/control"
	"tend/internal/base/style"
	"tend/internal/cli/agentless"
	"tend/internal/cli/install"
	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/host/secrets"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

// hostTask is what a host is sent. One of its fields is set.
type hostTask struct {
	Pass    *passTask     `json:"pass,omitempty"`
	Install *install.Wish `json:"install,omitempty"`
}

type passTask struct {
	DryRun bool `json:"dry_run,omitempty"`
	// Flags are bytes, since they need not be UTF-8.
	Flags      [][]byte        `json:"flags,omitempty"`
	Policies   []deploy.Policy `json:"policies,omitempty"`
	Identities [][]byte        `json:"identities,omitempty"`
}

type hostAnswer struct {
	Report      *judgedPlan      `json:"report,omitempty"`
	Install     *install.Outcome `json:"install,omitempty"`
	Error       string           `json:"error,omitempty"`
	Diagnostics []diag.Flat      `json:"diagnostics,omitempty"`
	Interrupted bool             `json:"interrupted,omitempty"`
	Log         string           `json:"log,omitempty"`
}

// serveCommand is what runs on a host that is reached by SSH.
type serveCommand struct {
	Folder string `arg:""`
}

func (c *serveCommand) Run(a *app) error {
	// A lost connection must stop the work in good order, not kill it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return agentless.Serve(a.ctx, c.Folder, a.stdin, a.stdout, func(ctx context.Context, task hostTask, program agentless.Program) (answer hostAnswer) {
		log := &keptLog{}
		host := &app{ctx: ctx, kinds: a.kinds, fleet: a.fleet, stderr: log}
		err := errors.New("this tend does not know the task")
		if task.Pass != nil {
			answer.Report, err = task.Pass.run(host, program.Dir)
		} else if task.Install != nil {
			answer.Install, err = installDaemon(host, *task.Install, program)
		}
		answer.Log = log.String()
		answer.fail(err, ctx.Err() != nil)
		answer.shortenSources(program.Dir + "/")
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

func (t *passTask) run(a *app, program string) (*judgedPlan, error) {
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

func (h *hostAnswer) fail(err error, stopped bool) {
	if faults, rejected := errors.AsType[diag.List](err); rejected {
		h.Error, h.Diagnostics = strings.TrimSuffix(faults.Render(style.Style{}), "\n"), faults.Flat()
	} else if errors.Is(err, program.ErrInterrupted) || err != nil && stopped {
		h.Error, h.Interrupted = "interrupted", true
	} else if err != nil {
		h.Error = err.Error()
	}
}

// shortenSources names files as within the program, whose folder differs between hosts.
func (h *hostAnswer) shortenSources(prefix string) {
	if prefix == "/" {
		return
	}
	var shorten func(*diag.Flat)
	shorten = func(d *diag.Flat) {
		d.File = strings.TrimPrefix(d.File, prefix)
		for i := range d.Notes {
			shorten(&d.Notes[i])
		}
	}
	for i := range h.Diagnostics {
		shorten(&h.Diagnostics[i])
		h.Error = strings.ReplaceAll(h.Error, prefix, "")
	}
	var r report.Report
	if h.Report != nil {
		r = h.Report.Report
	}
	for i := range r.Holds {
		shorten(&r.Holds[i].Flat)
	}
	for _, entry := range r.Resources {
		if entry.Source != nil {
			entry.Source.File = strings.TrimPrefix(entry.Source.File, prefix)
		}
	}
}

// keptLog holds the first lines of a log.
type keptLog struct {
	mu    sync.Mutex
	lines []string
	total int
}

func (l *keptLog) Write(p []byte) (int, error) {
	const most = 200
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total++; l.total <= most {
		l.lines = append(l.lines, string(p))
	}
	return len(p), nil
}

func (l *keptLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := slices.Clone(l.lines)
	if left := l.total - len(lines); left > 0 {
		lines = append(lines, "and "+report.Plural(left, "more line")+"\n")
	}
	return strings.Join(lines, "")
}
