package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"tend/internal/base/style"
	"tend/internal/cli/agentless"
	"tend/internal/cli/hosts"
	"tend/internal/cli/show"
	"tend/internal/model/report"
)

const sshGroup = "SSH"

// sshFlags send a command to other hosts.
type sshFlags struct {
	SSH               []string      `group:"SSH" name:"ssh" sep:"none" placeholder:"HOST,…" help:"Do it on these hosts, through ssh: [USER@]HOST[:PORT], or an alias. Repeats."`
	SSHHosts          []string      `group:"SSH" name:"ssh-hosts" sep:"none" placeholder:"FILE" help:"A file of hosts, or - for standard input. Repeats."`
	SSHConfig         string        `group:"SSH" name:"ssh-config" placeholder:"FILE" help:"A config file for ssh, in place of the usual ones."`
	SSHOption         []string      `group:"SSH" name:"ssh-option" sep:"none" placeholder:"KEY=VALUE" help:"An option for ssh, as with its -o. Repeats."`
	SSHBinary         []string      `group:"SSH" name:"ssh-binary" sep:"none" placeholder:"FILE" help:"A tend binary for the hosts that have its architecture. Repeats."`
	SSHDir            string        `group:"SSH" name:"ssh-dir" placeholder:"DIR" help:"Where on a host tend makes its private folder. Default: /var/lib for root, ~/.local/state for others."`
	SSHConnectTimeout time.Duration `group:"SSH" name:"ssh-connect-timeout" default:"30s" help:"How long a login may take."`
	SSHTimeout        time.Duration `group:"SSH" name:"ssh-timeout" default:"1h" help:"How long one host may take in all."`
	Parallel          int           `group:"SSH" default:"16" help:"How many hosts to work on at once."`
	Sudo              bool          `group:"SSH" help:"Become root on the hosts, with sudo."`
	SudoPasswordFile  string        `group:"SSH" xor:"password" placeholder:"FILE" help:"Like --sudo, with the password in a file."`
	AskSudoPassword   bool          `group:"SSH" xor:"password" help:"Like --sudo, and ask for the password once."`
}

// givenFlags lists those of the command line, each once.
func givenFlags(parsed *kong.Context) (flags []*kong.Flag) {
	for _, step := range parsed.Path {
		if step.Flag != nil && !slices.Contains(flags, step.Flag) {
			flags = append(flags, step.Flag)
		}
	}
	return flags
}

func isSSHFlag(flag *kong.Flag) bool { return flag.Group != nil && flag.Group.Key == sshGroup }

// isOverSSH goes by any flag of the group, so that an empty list of hosts never means this one.
func isOverSSH(parsed *kong.Context) bool { return slices.ContainsFunc(givenFlags(parsed), isSSHFlag) }

func (f *sshFlags) hosts(a *app) ([]string, error) {
	lists := slices.Clone(f.SSH)
	for _, file := range f.SSHHosts {
		text, err := a.readInput(file)
		if err != nil {
			return nil, fmt.Errorf("--ssh-hosts: %w", err)
		}
		lists = append(lists, string(text))
	}
	return agentless.Hosts(lists...)
}

func (f *sshFlags) sudoPassword(a *app) (password []byte, err error) {
	switch {
	case f.SudoPasswordFile != "":
		password, err = a.readInput(f.SudoPasswordFile)
	case f.AskSudoPassword:
		password, err = askSudoPassword(a)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the password for sudo: %w", err)
	}
	if password = bytes.TrimRight(password, "\r\n"); len(password) == 0 || bytes.ContainsAny(password, "\r\n") {
		return nil, errors.New("the password for sudo must be one line, and not empty")
	}
	return password, nil
}

func askSudoPassword(a *app) ([]byte, error) {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return nil, errors.New("there is no terminal; use --sudo-password-file")
	}
	defer terminal.Close()
	fd := int(terminal.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		return nil, err
	}
	fmt.Fprint(a.stderr, "Password for sudo: ")
	defer fmt.Fprintln(a.stderr)
	var password []byte
	typed := make(chan error, 1)
	go func() {
		var err error
		password, err = term.ReadPassword(fd)
		typed <- err
	}()
	select {
	case err := <-typed:
		return password, err
	case <-a.ctx.Done():
		return nil, errors.Join(errors.New("interrupted"), term.Restore(fd, before))
	}
}

// errand is what a command wants of each host.
type errand struct {
	task hosts.Task
	// path is the program's, if there is one.
	path string
	// forOne names a flag that was given, and that hosts cannot share.
	forOne string
}

// visit runs an errand on every host, and prints what came of it.
func (f *sshFlags) visit(a *app, e errand) (reports hosts.Reports, err error) {
	job := agentless.Job[hosts.Task, hosts.Answer]{Task: e.task, Settings: agentless.Settings{
		Config: f.SSHConfig, Options: f.SSHOption, Binaries: f.SSHBinary, Dir: f.SSHDir, Sudo: f.Sudo,
		Parallel: f.Parallel, ConnectTimeout: f.SSHConnectTimeout, Timeout: f.SSHTimeout,
	}}
	switch job.Hosts, err = f.hosts(a); {
	case err != nil:
		return nil, err
	case f.Parallel < 1:
		return nil, errors.New("--parallel must be at least 1")
	case f.SSHTimeout <= 0 || f.SSHConnectTimeout <= 0:
		return nil, errors.New("--ssh-timeout and --ssh-connect-timeout must be above 0")
	case e.forOne != "" && len(job.Hosts) > 1:
		return nil, fmt.Errorf("%s is for one host, and %d are named", e.forOne, len(job.Hosts))
	}
	if e.path != "" {
		if job.Program, err = a.pack(e.path); err != nil {
			return nil, err
		}
		defer job.Program.Close()
	}
	if job.SudoPassword, err = f.sudoPassword(a); err != nil {
		return nil, err
	}

	ctx, stop := untilHangUp(a.ctx)
	defer stop()
	progress, warned := show.NewProgress(a.stderr), false
	job.OnProgress = func(done int, busy []string) {
		if ctx.Err() == nil {
			progress.Draw(fmt.Sprintf("%d of %s done after %s; waiting for %s", done, report.Plural(len(job.Hosts), "host"), progress.Elapsed(), report.Some(busy)))
		} else if !warned {
			// A second signal leaves no chance to say this.
			warned = true
			progress.Clear()
			fmt.Fprintln(a.stderr, style.For(a.stderr).Warn("stopping:"), "these were under way:", strings.Join(busy, ", "))
		}
	}
	results, err := job.Run(ctx)
	progress.Clear()
	if err != nil {
		return nil, err
	}
	for _, result := range results {
		for line := range strings.Lines(result.Answer.Log) {
			fmt.Fprintf(a.stderr, "%s: %s\n", result.Host, style.Printable(strings.TrimSuffix(line, "\n")))
		}
		reports = append(reports, hosts.ReportOn(result, e.task))
	}
	return reports, printResult(a, reports.Document(), reports.Text)
}

// hostPassFlags send a plan or an apply to other hosts.
type hostPassFlags struct {
	sshFlags
	SendIdentity []string `group:"SSH" sep:"none" placeholder:"FILE" help:"Lend the hosts a key of this machine's, to decrypt secrets. It stays in their memory. Repeats."`
}

// passOverSSH is pass, on other hosts.
func (f *passFlags) passOverSSH(a *app, parsed *kong.Context, task hosts.Pass) (hosts.Reports, error) {
	if f.Path == "" {
		return nil, errors.New("the program's path is empty")
	}
	for _, flag := range givenFlags(parsed) {
		if !isSSHFlag(flag) && !slices.Contains([]string{"json", "policy"}, flag.Name) {
			task.Flags = append(task.Flags, spell(flag)...)
		}
	}
	for _, file := range f.SendIdentity {
		key, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--send-identity: %w", err)
		}
		task.Identities = append(task.Identities, key)
	}
	task.Origin = originOf(f.Path)
	e := errand{task: hosts.Task{Pass: &task}, path: f.Path}
	if f.Name != "" {
		e.forOne = "--name"
	}
	return f.visit(a, e)
}

// spell gives the arguments that would set a flag to its value.
func spell(flag *kong.Flag) (args [][]byte) {
	var values []string
	switch value := flag.Target.Interface().(type) {
	case map[string]string:
		for key, item := range value {
			values = append(values, key+"="+item)
		}
	case []string:
		values = value
	default:
		values = []string{fmt.Sprint(value)}
	}
	for _, value := range values {
		args = append(args, []byte("--"+flag.Name+"="+value))
	}
	return args
}
