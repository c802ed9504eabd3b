package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
)

const patience = rig.Patience

func waitFor(check func() error) error { return rig.WaitFor(check) }

// daemonProcess is a running `tend run`.
type daemonProcess struct {
	*exec.Cmd
	logPath string
}

// startDaemon runs the daemon in folder, and logs to daemon.log there.
func startDaemon(folder string, env []string, user *syscall.Credential, args ...string) (*daemonProcess, error) {
	d := &daemonProcess{Cmd: exec.Command(binary, append([]string{"run"}, args...)...), logPath: filepath.Join(folder, "daemon.log")}
	log, err := os.Create(d.logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	d.Dir, d.Env, d.Stdout, d.Stderr = folder, env, log, log
	d.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	return d, d.Start()
}

func (d *daemonProcess) log() string {
	text, _ := os.ReadFile(d.logPath)
	return string(text)
}

// end sends a signal, and expects a clean exit unless that signal is KILL.
func (d *daemonProcess) end(signal syscall.Signal) error {
	if d.ProcessState != nil {
		return nil
	}
	if err := d.Process.Signal(signal); err != nil {
		return err
	}
	stuck := time.AfterFunc(patience, func() { _ = d.Process.Signal(syscall.SIGQUIT) })
	defer stuck.Stop()
	if err := d.Wait(); err != nil && signal != syscall.SIGKILL {
		return fmt.Errorf("the daemon ended with %w:\n%s", err, d.log())
	}
	return nil
}

// node is a folder with a tend state in it, for tests written in Go.
type node struct {
	testing.TB
	folder string
	// user, if set, is who runs the daemon.
	user *syscall.Credential
}

func newNode(tb testing.TB) node { return node{TB: tb, folder: tb.TempDir()} }

func (n node) path(name string) string { return filepath.Join(n.folder, name) }

func (n node) write(name, text string) {
	n.Helper()
	n.check(os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	n.check(os.WriteFile(n.path(name), []byte(text), 0o644))
}

func (n node) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n node) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir, command.Env = n.folder, environment(n.folder)
	return command
}

// tend runs a command that must succeed, and gives its standard output.
func (n node) tend(args ...string) []byte {
	n.Helper()
	var diagnostics bytes.Buffer
	command := n.command(args...)
	command.Stderr = &diagnostics
	output, err := command.Output()
	if err != nil {
		n.Fatalf("tend %q: %v\n%s%.2000s", args, err, &diagnostics, output)
	}
	return output
}

func (n node) report(args ...string) (r report.Report) {
	n.Helper()
	n.check(json.Unmarshal(n.tend(append(args, "--json")...), &r))
	return r
}

func (n node) converged() report.Report {
	n.Helper()
	return n.report("status", "--wait", patience.String())
}

// daemon starts one that converges now, and must stop cleanly when the test ends.
func (n node) daemon(args ...string) *daemonProcess {
	n.Helper()
	d, err := startDaemon(n.folder, environment(n.folder), n.user, args...)
	n.check(err)
	n.Cleanup(func() {
		if err := d.end(syscall.SIGTERM); err != nil {
			n.Error(err)
		}
	})
	n.converged()
	return d
}

// awaitContent waits until a file holds just this text.
func (n node) awaitContent(name, want string) {
	n.Helper()
	n.check(waitFor(func() error { return hasContent(n.path(name), want) }))
}

func hasContent(path, want string) error { return rig.HasContent(path, want) }
