// Package faults tests what a daemon does when its machine, or one of its kinds, lets it down.
package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"tend/app"
	"tend/integration/internal/rig"
	"tend/internal/model/report"
)

// asTend makes the test binary a tend that has the fragile kind too.
const asTend = "FAULTS_AS_TEND"

func TestMain(m *testing.M) {
	if os.Getenv(asTend) != "" {
		os.Exit(app.Main(os.Args[1:], fragileKind()))
	}
	os.Exit(m.Run())
}

// host is a folder with a program, which finds it as ${root}, and a state folder.
type host struct {
	*testing.T
	root   string
	daemon *exec.Cmd
}

func newHost(t *testing.T) *host { return &host{T: t, root: t.TempDir()} }

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatalf("%v\n%s", err, h.log())
	}
}

func (h *host) path(name string) string { return filepath.Join(h.root, name) }

func (h *host) write(name, text string) {
	h.Helper()
	h.must(os.WriteFile(h.path(name), []byte(text), 0o644))
}

func (h *host) program(text string) {
	h.Helper()
	h.write("main.tend", fmt.Sprintf("let root = %q\n%s\n", h.root, text))
}

func (h *host) log() string {
	text, _ := os.ReadFile(h.path("log"))
	return string(text)
}

func (h *host) command(args ...string) *exec.Cmd {
	command := exec.Command("/proc/self/exe", args...)
	command.Dir, command.Env = h.root, append(rig.Environment("/usr/bin/tend", h.root), asTend+"=1")
	return command
}

// tend gives all that a command has printed, however it has ended.
func (h *host) tend(args ...string) string {
	output, _ := h.command(args...).CombinedOutput()
	return string(output)
}

// launch starts a daemon, which must still be running when it is stopped or the test ends.
func (h *host) launch(flags ...string) {
	h.Helper()
	log, err := os.Create(h.path("log"))
	h.must(err)
	defer log.Close()
	h.daemon = h.command(append([]string{"run", "main.tend"}, flags...)...)
	h.daemon.Stdout, h.daemon.Stderr = log, log
	h.must(h.daemon.Start())
	h.Cleanup(func() { _ = h.end() })
}

func (h *host) start(flags ...string) {
	h.Helper()
	h.launch(flags...)
	h.awaitConverged()
}

func (h *host) end() error {
	daemon := h.daemon
	if h.daemon = nil; daemon == nil {
		return nil
	}
	_ = daemon.Process.Signal(syscall.SIGTERM) // Wait tells if it has died.
	defer time.AfterFunc(rig.Patience, func() { _ = daemon.Process.Kill() }).Stop()
	return daemon.Wait()
}

func (h *host) stop() {
	h.Helper()
	h.must(h.end())
}

func (h *host) await(condition func() error) {
	h.Helper()
	h.must(rig.WaitFor(condition))
}

func (h *host) awaitContent(name, want string) {
	h.Helper()
	h.await(func() error { return rig.HasContent(h.path(name), want) })
}

func holdsAll(text string, wanted []string) error {
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			return fmt.Errorf("no %q in:\n%s", want, text)
		}
	}
	return nil
}

func (h *host) awaitLog(wanted ...string) {
	h.Helper()
	h.await(func() error { return holdsAll(h.log(), wanted) })
}

// awaitReported waits until both the log and the status have said something.
func (h *host) awaitReported(wanted ...string) {
	h.Helper()
	h.awaitLog(wanted...)
	h.awaitStatus(wanted...)
}

func (h *host) awaitStatus(wanted ...string) {
	h.Helper()
	h.await(func() error { return holdsAll(h.tend("status"), wanted) })
}

func (h *host) awaitConverged() (r report.Report) {
	h.Helper()
	output, err := h.command("status", "--json", "--wait", rig.Patience.String()).Output()
	if err != nil {
		h.Fatalf("%v\n%s\n%s", err, output, h.log())
	}
	h.must(json.Unmarshal(output, &r))
	return r
}

// awaitWell waits until the status has nothing left to complain of.
func (h *host) awaitWell() {
	h.Helper()
	h.await(func() error {
		if r := h.awaitConverged(); len(r.Warnings)+len(r.Diagnostics)+r.Daemon.Polled > 0 {
			return fmt.Errorf("still: %q %v, %d polled", r.Warnings, r.Diagnostics, r.Daemon.Polled)
		}
		return nil
	})
}

// expectRepair shows that the daemon still enforces a file.
func (h *host) expectRepair(name, want string) {
	h.Helper()
	h.awaitContent(name, want)
	h.must(os.Remove(h.path(name)))
	h.awaitContent(name, want)
}
