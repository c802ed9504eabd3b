package cluster

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tend/integration/internal/rig"
	"tend/internal/base/routine"
)

const (
	programFile = "main.tend"
	logFile     = "daemon.log"
	// shownLog is how many bytes of each log a failed test shows.
	shownLog = 6000
)

// node is a folder with a state, a program and a log, and the daemon that runs there.
// Programs have the folder as vars.root.
type node struct {
	*lab
	name, folder string
	// address is for --listen, and empty for a lone node. It and flags may be changed between starts.
	address string
	flags   []string
	// prefix, if set, is a command such as nsenter that every tend of the node is run through. It must exec, not fork.
	prefix []string
	// ownProgram exempts it where the lab's nodes follow deploys.
	ownProgram bool

	daemon *rig.Child
	frozen bool
}

func (n *node) path(name string) string { return filepath.Join(n.folder, name) }

// write replaces a file of the node's folder in one step.
func (n *node) write(name, text string) {
	n.Helper()
	n.check(rig.Replace(n.path(name), text))
}

// log gives what the node's daemons have logged, over all their starts.
func (n *node) log() string {
	text, _ := os.ReadFile(n.path(logFile))
	return string(text)
}

func (n *node) command(ctx context.Context, args ...string) *exec.Cmd {
	argv := slices.Concat(n.prefix, []string{binary}, args)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = n.folder, rig.Environment(binary, n.folder)
	return command
}

// try runs a command, and gives its standard output. The error holds its diagnostics.
func (n *node) try(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*rig.Patience)
	defer cancel()
	return rig.Output(n.name, n.command(ctx, args...))
}

// tend runs a command that must succeed.
func (n *node) tend(args ...string) string {
	n.Helper()
	output, err := n.try(args...)
	n.check(err)
	return output
}

func (n *node) followsDeploys() bool { return n.follows && !n.ownProgram }

// programArgs gives the arguments of run, plan or apply.
func (n *node) programArgs(verb string) []string {
	args := []string{verb, "--name", n.name, "--var", "root=" + n.folder}
	if verb == "run" && n.followsDeploys() {
		return args
	}
	return append(args, programFile)
}

// launch starts the daemon, with more flags for this start only, and does not wait.
func (n *node) launch(once ...string) *node {
	n.Helper()
	if n.isRunning() {
		n.Fatalf("%s is already running", n.name)
	}
	args := slices.Concat(n.programArgs("run"), n.flags, once)
	if n.address != "" {
		args = append(args, "--listen", n.address)
	}
	var err error
	n.daemon, err = rig.SpawnLogged(n.command(context.Background(), args...), n.path(logFile))
	n.check(err)
	return n
}

// start is launch, and then awaitLoaded.
func (n *node) start(once ...string) *node {
	n.Helper()
	n.launch(once...).awaitLoaded()
	return n
}

func (n *node) isRunning() bool {
	return n.daemon != nil && !routine.IsClosed(n.daemon.Ended)
}

func (n *node) signal(signal syscall.Signal) {
	n.Helper()
	if !n.isRunning() {
		n.Fatalf("%s is not running", n.name)
	}
	n.check(n.daemon.Process.Signal(signal))
}

// awaitExit waits until the daemon ends, and gives how it did.
func (n *node) awaitExit() error {
	err := n.daemon.Await()
	n.daemon, n.frozen = nil, false
	return err
}

// stop ends the daemon, which must exit cleanly.
func (n *node) stop() {
	n.Helper()
	n.signal(syscall.SIGTERM)
	if err := n.awaitExit(); err != nil {
		n.Fatalf("%s ended with %v", n.name, err)
	}
}

func (n *node) kill() {
	n.Helper()
	n.signal(syscall.SIGKILL)
	_ = n.awaitExit()
}

func (n *node) restart() {
	n.Helper()
	n.stop()
	n.start()
}

func (n *node) freeze() {
	n.Helper()
	n.signal(syscall.SIGSTOP)
	n.frozen = true
}

func (n *node) thaw() {
	n.Helper()
	n.signal(syscall.SIGCONT)
	n.frozen = false
}

// discard fails the test if the daemon has ended unnoticed, or has crashed at any time.
func (n *node) discard() {
	if n.isRunning() {
		n.kill()
	} else if n.daemon != nil && n.daemon.Err != nil {
		n.Errorf("%s ended by itself: %v", n.name, n.daemon.Err)
	}
	log := n.log()
	for _, mark := range []string{"\npanic: ", "\nfatal error: ", "WARNING: DATA RACE"} {
		if at := strings.Index("\n"+log, mark); at >= 0 {
			n.Errorf("%s crashed:\n%.*s", n.name, shownLog, log[at:])
		}
	}
	if n.Failed() {
		n.Logf("the log of %s (%s) ends:\n%s", n.name, n.address, log[max(0, len(log)-shownLog):])
	}
	os.RemoveAll(n.folder)
}
