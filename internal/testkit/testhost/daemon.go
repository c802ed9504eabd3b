package testhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"tend/internal/model/report"
)

const pidFile = "/run/tend-test.pid"

// Daemon is tend run on a host. With its resync off, only an event leads to a repair.
type Daemon struct {
	host  *Host
	cmd   *exec.Cmd
	log   *transcript
	ended chan struct{}
}

// Daemon starts tend run on a program, and waits until it has converged. If the test fails, its log is shown.
func (h *Host) Daemon(program string, flags ...string) *Daemon {
	h.t.Helper()
	d := h.StartDaemon(program, flags...)
	d.Await(func(r report.Report) bool { return r.Converged })
	return d
}

// StartDaemon is Daemon without the wait, for a program that is not meant to converge.
func (h *Host) StartDaemon(program string, flags ...string) *Daemon {
	h.t.Helper()
	h.writeProgram(program)
	return h.StartDaemonOn(ProgramPath, flags...)
}

// StartDaemonOn is StartDaemon for a program that is on the host already.
func (h *Host) StartDaemonOn(path string, flags ...string) *Daemon {
	h.t.Helper()
	d := &Daemon{host: h, log: &transcript{}, ended: make(chan struct{})}
	argv := []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, pidFile, "tend", "run", "--resync", "0", path}
	d.cmd = h.start(context.Background(), streams{out: d.log, err: d.log}, append(argv, flags...)...)
	go func() {
		defer close(d.ended)
		_ = d.cmd.Wait() // Stop looks at how it ended.
	}()
	h.t.Cleanup(func() {
		if h.t.Failed() {
			h.t.Logf("the daemon's log:\n%s", d.log)
		}
	})
	return d
}

// Load replaces the program with a different one, and waits until that has converged.
func (d *Daemon) Load(program string) {
	d.host.t.Helper()
	d.Offer(program)
	d.Await(func(r report.Report) bool { return r.Converged })
}

// Offer is Load that only waits until the program is in force.
func (d *Daemon) Offer(program string) {
	d.host.t.Helper()
	before := d.Status().Daemon.Generation
	d.host.writeProgram(program)
	d.Await(func(r report.Report) bool { return r.Daemon.Generation > before })
}

// Status gives the daemon's report.
func (d *Daemon) Status() report.Report {
	d.host.t.Helper()
	return d.Await(func(report.Report) bool { return true })
}

// Await waits for a status that meets the condition, and gives it.
func (d *Daemon) Await(condition func(report.Report) bool) (r report.Report) {
	d.host.t.Helper()
	d.host.await(func() (err error) {
		select {
		case <-d.ended:
			d.host.t.Fatalf("the daemon has ended: %s", d.cmd.ProcessState)
		default:
		}
		if r, err = d.host.report("status"); err == nil && (r.Daemon == nil || !condition(r)) {
			return fmt.Errorf("the status is %+v", r)
		}
		return err
	})
	return r
}

// Log gives all that the daemon has written.
func (d *Daemon) Log() string { return d.log.String() }

// Stop sends SIGTERM, and expects the daemon to exit with 0.
func (d *Daemon) Stop() {
	d.host.t.Helper()
	if d.end("TERM"); !d.cmd.ProcessState.Success() {
		d.host.t.Fatalf("the daemon ended with %s", d.cmd.ProcessState)
	}
}

// Kill ends the daemon as a crash would.
func (d *Daemon) Kill() {
	d.host.t.Helper()
	d.end("KILL")
}

// Freeze stops the daemon with SIGSTOP, until thaw is called or the test ends.
func (d *Daemon) Freeze() (thaw func()) {
	d.host.t.Helper()
	// nsenter stops along with its child, and passes a SIGCONT on. Left stopped, it would keep the host from ending.
	thaw = func() { _ = d.cmd.Process.Signal(syscall.SIGCONT) } // It may have ended.
	d.host.t.Cleanup(thaw)
	d.host.Run("kill -STOP $(cat " + pidFile + ")")
	d.host.await(func() error {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.cmd.Process.Pid))
		if err == nil && !strings.Contains(string(status), "(stopped)") {
			return errors.New("the daemon is still running")
		}
		return err
	})
	return thaw
}

func (d *Daemon) end(signal string) {
	d.host.t.Helper()
	d.host.Run("kill -" + signal + " $(cat " + pidFile + ")")
	select {
	case <-d.ended:
	case <-time.After(patience):
		d.host.t.Fatalf("the daemon outlived SIG%s", signal)
	}
}
