package releases

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"tend/integration/internal/rig"
	"tend/internal/testkit/testns"
)

const (
	// stage is where all fixtures were recorded. A state folder knows its resources by their absolute paths.
	stage = "/run/fixture"
	// listen is the voter's address.
	listen = "127.0.0.1:7400"
)

// enterStage gives the test an empty stage, as root, and a loopback of its own. So it is the same on every machine.
func enterStage(t *testing.T) bool {
	check(t, os.Setenv(binaryVariable, binary)) //nolint:usetesting // t.Setenv is not for parallel tests, and all set the same.
	if !testns.Enter(t, syscall.CLONE_NEWNS|syscall.CLONE_NEWNET|syscall.CLONE_NEWUTS) {
		return false
	}
	syscall.Umask(0o022)
	check(t, syscall.Mount("tmpfs", filepath.Dir(stage), "tmpfs", 0, "mode=755"))
	check(t, os.Mkdir(stage, 0o755))
	check(t, syscall.Sethostname([]byte("fixture")))
	loopback, err := netlink.LinkByName("lo")
	check(t, err)
	check(t, netlink.LinkSetUp(loopback))
	return true
}

// node is a folder that commands run in, with a state folder in it.
type node struct {
	*testing.T
	folder string
}

func newNode(t *testing.T, name string) node {
	n := node{t, filepath.Join(stage, name)}
	check(t, os.MkdirAll(n.path("host"), 0o755))
	return n
}

// unpacked gives a node as it was recorded.
func unpacked(t *testing.T, fixtures, name string) node {
	n := newNode(t, name)
	n.sh(`tar -xzf "$1" -C ..`, filepath.Join(fixtures, name+".tar.gz"))
	return n
}

func (n node) path(name string) string { return filepath.Join(n.folder, name) }

func (n node) command(ctx context.Context, argv ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = n.folder, rig.Environment(binary, n.folder)
	return command
}

// try gives a command's standard output. The error holds its diagnostics.
func (n node) try(argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(n.Context(), 2*rig.Patience)
	defer cancel()
	var diagnostics bytes.Buffer
	command := n.command(ctx, argv...)
	command.Stderr = &diagnostics
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w\n%s%.3000s", argv, err, &diagnostics, output)
	}
	return string(output), err
}

// sh runs a script, which must succeed. tend is on its path.
func (n node) sh(script string, args ...string) string {
	n.Helper()
	output, err := n.try(append([]string{"sh", "-ec", script, "sh"}, args...)...)
	check(n.T, err)
	return strings.TrimSpace(output)
}

// await runs a script until it succeeds.
func (n node) await(script string) {
	n.Helper()
	check(n.T, rig.WaitFor(func() error {
		_, err := n.try("sh", "-exc", script)
		return err
	}))
}

func (n node) awaitContent(name, want string) {
	n.Helper()
	check(n.T, rig.WaitFor(func() error { return rig.HasContent(n.path(name), want) }))
}

func decoded[Document any](n node, script string, args ...string) (document Document) {
	n.Helper()
	check(n.T, json.Unmarshal([]byte(n.sh(script, args...)), &document))
	return document
}

// start runs the daemon until stop is called, or the test ends.
func (n node) start(args ...string) (stop func()) {
	n.Helper()
	var log bytes.Buffer
	ctx, cancel := context.WithCancel(context.Background())
	daemon := n.command(ctx, append([]string{binary, "run"}, args...)...)
	daemon.Stderr, daemon.WaitDelay = &log, rig.Patience
	daemon.Cancel = func() error { return daemon.Process.Signal(syscall.SIGTERM) }
	check(n.T, daemon.Start())
	stop = func() {
		cancel()
		if _ = daemon.Wait(); !daemon.ProcessState.Success() {
			n.Errorf("the daemon has ended with %v", daemon.ProcessState)
		}
	}
	n.Cleanup(func() {
		if stop(); n.Failed() {
			n.Logf("the log in %s:\n%s", n.folder, &log)
		}
	})
	n.await("test -S state/control.sock")
	return stop
}
