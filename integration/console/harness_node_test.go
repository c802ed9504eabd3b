//go:build system

package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

// hosts counts the loopback addresses that have been given out.
var hosts atomic.Int32

// node is a daemon with a folder, and with a /srv of its own, so that all nodes can manage the same paths.
type node struct {
	testing.TB
	name, folder, host string
	args               []string
	daemon             *rig.Child
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newNode(tb testing.TB, name string) *node {
	tb.Helper()
	// A test's own folder may be too long for a socket.
	folder, err := os.MkdirTemp("", "node-") //nolint:usetesting // See above.
	check(tb, err)
	n := &node{TB: tb, name: name, folder: folder, host: fmt.Sprint("127.0.1.", hosts.Add(1))}
	check(tb, os.Mkdir(n.path("srv"), 0o755))
	tb.Cleanup(func() {
		n.kill()
		if log, _ := os.ReadFile(n.path("log")); tb.Failed() {
			tb.Logf("the log of %s ends:\n%s", name, log[max(0, len(log)-3000):])
		}
		os.RemoveAll(folder)
	})
	return n
}

// lone starts a node with a program and a console, and waits until all of it has been tried.
func lone(tb testing.TB, program string, flags ...string) *node {
	tb.Helper()
	n := newNode(tb, "solo")
	n.write("main.tend", program)
	n.start(append(flags, "main.tend", "--console", n.host+":7402")...)
	n.awaitStatus(func(status report.Report) bool { return len(status.Resources) > 0 && status.Summary.Pending == 0 })
	return n
}

// cluster starts nodes that follow deploys. The first so many vote, and that takes time.
func cluster(tb testing.TB, voters int, flags []string, names ...string) (nodes []*node) {
	tb.Helper()
	for _, name := range names {
		n, way := newNode(tb, name), []string{"--cluster-init"}
		if len(nodes) > 0 {
			way = []string{"--join", strings.TrimSpace(nodes[0].tend("cluster", "token", fmt.Sprint("--no-vote=", len(nodes) >= voters)))}
		}
		n.start(slices.Concat(way, flags, []string{"--listen", n.host + ":7400", "--label", "tier=" + strings.TrimRight(name, "0123456789")})...)
		nodes = append(nodes, n)
	}
	check(tb, rig.WaitFor(func() error {
		list, err := ask[struct{ Nodes []deploy.Node }](nodes[0], "deploys", "nodes")
		if err == nil && (len(list.Nodes) != len(names) || slices.ContainsFunc(list.Nodes, func(n deploy.Node) bool { return n.Report == nil })) {
			err = fmt.Errorf("the nodes are %+v", list.Nodes)
		}
		return err
	}))
	for _, n := range nodes[:voters] {
		n.awaitStatus(func(status report.Report) bool {
			return status.Cluster.Role == fleet.Voter && status.Cluster.VotersAlive == voters
		})
	}
	return nodes
}

func (n *node) url() string { return "https://" + n.host + ":7402/" }

// path gives a file of the node's folder, where srv is its /srv.
func (n *node) path(name string) string { return filepath.Join(n.folder, name) }

// write takes one step, so that tend never finds the file empty.
func (n *node) write(name, text string) {
	n.Helper()
	check(n, os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	check(n, os.WriteFile(n.path("new"), []byte(text), 0o644))
	check(n, os.Rename(n.path("new"), n.path(name)))
}

func (n *node) awaitContent(name, text string) {
	n.Helper()
	check(n, rig.WaitFor(func() error { return rig.HasContent(n.path(name), text) }))
}

func (n *node) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir, command.Env = n.folder, rig.Environment(binary, n.folder)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// start runs the daemon with these arguments, or with none as it last ran.
func (n *node) start(args ...string) {
	n.Helper()
	if len(args) > 0 {
		n.args = args
	}
	command := n.command("sh", append([]string{"-c", `mount --bind srv /srv && exec tend run "$@"`, "sh", "--name", n.name}, n.args...)...)
	command.SysProcAttr.Unshareflags = syscall.CLONE_NEWNS
	var err error
	n.daemon, err = rig.SpawnLogged(command, n.path("log"))
	check(n, err)
	n.awaitStatus(func(status report.Report) bool { return status.Cluster == nil || status.Cluster.Connected })
}

func (n *node) kill() {
	if n.daemon != nil {
		_, _ = n.daemon.Process.Kill(), n.daemon.Await()
		n.daemon = nil
	}
}

// script runs a script as /srv/bin/NAME among the node's mounts. It stays until the test ends, so that it can be named.
func (n *node) script(name, text string) (pid int) {
	n.Helper()
	// A child writes it: a descriptor of this process could leak to a fork, and then the script would be busy.
	install := n.command("install", "-D", "/dev/stdin", "srv/bin/"+name)
	install.Stdin = strings.NewReader("#!/bin/sh\n" + text + "\nread -r _\n")
	check(n, install.Run())
	script := n.command("nsenter", "--mount", "--target", strconv.Itoa(n.daemon.Process.Pid), "/srv/bin/"+name)
	input, err := script.StdinPipe()
	check(n, errors.Join(err, script.Start()))
	n.Cleanup(func() { _, _ = input.Close(), script.Wait() })
	return script.Process.Pid
}

func (n *node) try(args ...string) (string, error) {
	return rig.Output(n.name, n.command(binary, args...))
}

func (n *node) tend(args ...string) string {
	n.Helper()
	output, err := n.try(args...)
	check(n, err)
	return output
}

// ask runs a command with --json. One that prints its document may still exit with 1, as status does.
func ask[Document any](n *node, args ...string) (document Document, err error) {
	output, err := n.try(append(args, "--json")...)
	if output != "" {
		err = json.Unmarshal([]byte(output), &document)
	}
	return document, err
}

func (n *node) awaitStatus(condition func(report.Report) bool) {
	n.Helper()
	check(n, rig.WaitFor(func() error {
		status, err := ask[report.Report](n, "status")
		if err == nil && (status.Daemon == nil || !condition(status)) {
			err = fmt.Errorf("the status of %s is %.2000s", n.name, fmt.Sprintf("%+v", status))
		}
		return err
	}))
}

// link gives one that signs a browser in as an admin.
func (n *node) link() string {
	n.Helper()
	answer, err := ask[struct{ Link string }](n, "console")
	check(n, err)
	return answer.Link
}

func (n *node) token(name string, flags ...string) string {
	n.Helper()
	return strings.TrimSpace(n.tend(append([]string{"api", "token", "create", name}, flags...)...))
}

// shop gives the program in testdata, with some texts replaced by others.
func shop(tb testing.TB, replacements ...string) string {
	tb.Helper()
	program, err := os.ReadFile("testdata/shop.tend")
	check(tb, err)
	return strings.NewReplacer(replacements...).Replace(string(program))
}

func (n *node) deploy(program string, flags ...string) {
	n.Helper()
	n.write("site/main.tend", program)
	n.tend(append([]string{"deploy", "site", "--bake", "0s"}, flags...)...)
}
