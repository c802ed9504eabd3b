package agentless

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"tend/internal/base/routine"
)

const sudoPrompt = "[tend-ssh-password]"

// remoteCommand is the same for every run, and means the same to sh, csh and fish. All else goes through standard input.
func (s *Settings) remoteCommand() string {
	const shell = `/bin/sh -c 'echo; echo ` + marker + saysReady + ` $(uname -sm); exec /bin/sh -s'`
	switch {
	case s.SudoPassword != nil:
		return "sudo -H -S -p '" + sudoPrompt + "' " + shell
	case s.Sudo:
		return "sudo -H -n " + shell
	}
	return shell
}

// arguments has what must hold before the user's options, and defaults after them: ssh takes the first value of each.
func (s *Settings) arguments(host string) []string {
	args := []string{"-T"}
	if s.Config != "" {
		args = append(args, "-F", s.Config)
	}
	fixed := []string{"BatchMode=yes", "RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no"}
	for _, option := range slices.Concat(fixed, s.Options, []string{"ServerAliveInterval=15", "LogLevel=ERROR"}) {
		args = append(args, "-o", option)
	}
	return append(args, "--", destination(host), s.remoteCommand())
}

// connection is a running ssh.
type connection struct {
	cmd   *exec.Cmd
	input io.WriteCloser
	// outbox is written to the host in order. It has room for all but the pulses.
	outbox chan io.Reader
	// inbox is closed once ssh has ended. Then unreadable and the command's state are set.
	inbox      chan message
	unreadable error
	complaints *complaints
}

func (s *Settings) connect(host string) (*connection, error) {
	c := &connection{
		cmd: exec.Command("ssh", s.arguments(host)...), outbox: make(chan io.Reader, 8), inbox: make(chan message),
		complaints: &complaints{prompts: make(chan struct{}, 2)},
	}
	// With no terminal and no askpass, not even the ssh of a ProxyJump can prompt. Nor does Ctrl-C cut the host's last words off.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	c.cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	output, outputEnd := io.Pipe()
	// A ControlPersist master may keep the streams open.
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = outputEnd, c.complaints, 5*time.Second
	var err error
	if c.input, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		for part := range c.outbox {
			_, _ = io.Copy(c.input, part) // A host that stops reading says why, or ends.
		}
	}()
	go func() {
		_ = c.cmd.Wait() // Its state says more.
		outputEnd.Close()
	}()
	go func() {
		defer close(c.inbox)
		if c.unreadable = readMessages(output, c.inbox); c.unreadable != nil {
			c.kill()
			_, _ = io.Copy(io.Discard, output) // It ends with ssh.
		}
	}()
	return c, nil
}

func (c *connection) send(part io.Reader) { c.outbox <- part }

func (c *connection) pulse() {
	if len(c.outbox) == 0 {
		c.send(strings.NewReader("\n"))
	}
}

// kill ends ssh with its ProxyCommand.
func (c *connection) kill() {
	if err := c.cmd.Process.Signal(syscall.Signal(0)); !errors.Is(err, os.ErrProcessDone) {
		_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) // It may just have ended.
	}
}

// close gives ssh that long to end by itself.
func (c *connection) close(patience time.Duration) {
	close(c.outbox)
	c.input.Close()
	defer time.AfterFunc(patience, c.kill).Stop()
	for open := true; open; {
		_, open = <-c.inbox
	}
}

// complaints keeps the end of ssh's standard error, and looks out for sudo's prompt there.
type complaints struct {
	prompts chan struct{}

	mu   sync.Mutex
	tail []byte
}

func (c *complaints) Write(p []byte) (int, error) {
	const kept = 2048
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tail = append(c.tail, p...)
	if before, after, found := bytes.Cut(c.tail, []byte(sudoPrompt)); found {
		c.tail = slices.Concat(before, after)
		routine.Signal(c.prompts)
	}
	c.tail = c.tail[max(len(c.tail)-kept, 0):]
	return len(p), nil
}

// String gives the last few lines, which have the cause.
func (c *complaints) String() string {
	const most = 5
	c.mu.Lock()
	defer c.mu.Unlock()
	lines := strings.FieldsFunc(string(c.tail), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines[max(len(lines)-most, 0):], "\n")
}
