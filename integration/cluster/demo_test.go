package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"tend/integration/internal/rig"
)

// demo is a run of what `make cluster-demo` runs.
type demo struct {
	*lab
	script *rig.Child
	// root is its scratch folder.
	root string
}

func startDemo(t *testing.T) *demo {
	d := &demo{lab: newLab(t)}
	n := d.add("shell")
	host, _, err := net.SplitHostPort(n.address)
	d.check(err)
	output, err := os.Create(n.path(logFile))
	d.check(err)
	defer output.Close()

	command := exec.Command("../../examples/cluster/demo/run.sh")
	command.Env = append(rig.Environment(binary, n.folder), "DEMO_HOST="+host, "TMPDIR="+n.folder)
	command.Stdout, command.Stderr = output, output
	// The script stops its nodes on SIGTERM, which a SIGKILL would not let it do.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	d.script, err = rig.Spawn(command)
	d.check(err)
	t.Cleanup(func() {
		for _, name := range []string{"a", "b", "c"} {
			if log, err := os.ReadFile(d.path(name, "log")); err == nil && t.Failed() {
				t.Logf("the log of %s ends:\n%s", name, log[max(0, len(log)-shownLog):])
			}
		}
		_ = d.script.Process.Signal(syscall.SIGTERM)
		_ = d.script.Await()
	})

	n.awaitLog("Three nodes are running")
	roots, err := filepath.Glob(n.path("tend-demo.*"))
	d.check(err)
	d.root = roots[0]
	return d
}

func (d *demo) path(node, name string) string { return filepath.Join(d.root, node, name) }

func (d *demo) write(node, name, text string) {
	d.check(os.WriteFile(d.path(node, name), []byte(text), 0o644))
}

func (d *demo) pid(node string) int {
	text, err := os.ReadFile(d.path(node, "pid"))
	d.check(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	d.check(err)
	return pid
}

// awaitServers waits until some nodes have just these backends, each given as "name:port".
func (d *demo) awaitServers(nodes []string, backends ...string) {
	d.Helper()
	var lines []string
	for _, backend := range slices.Sorted(slices.Values(backends)) {
		lines = append(lines, "server "+strings.Replace(backend, ":", " 127.0.0.1:", 1))
	}
	for _, node := range nodes {
		d.await(func() error { return rig.HasContent(d.path(node, "servers"), strings.Join(lines, ",")+"\n") })
	}
}

// awaitActive waits until just one of some nodes is active, and gives it and the others.
func (d *demo) awaitActive(nodes []string) (active string, others []string) {
	d.Helper()
	d.await(func() error {
		others = nil
		for _, node := range nodes {
			if rig.HasContent(d.path(node, "role"), "active\n") == nil {
				active = node
			} else {
				others = append(others, node)
			}
		}
		if len(others) != len(nodes)-1 {
			return fmt.Errorf("of %q, these are not active: %q", nodes, others)
		}
		return nil
	})
	return active, others
}

func TestTheDemoDoesWhatItSays(t *testing.T) {
	t.Parallel()
	d, all := startDemo(t), []string{"a", "b", "c"}
	d.awaitServers(all, "a:8080", "b:8080", "c:8080")

	d.write("b", "port", "9090\n")
	d.awaitServers(all, "a:8080", "b:9090", "c:8080")
	d.write("c", "drain", "")
	d.awaitServers(all, "a:8080", "b:9090")
	d.check(os.Remove(d.path("a", "backends/b.cfg")))
	d.await(func() error { return rig.HasContent(d.path("a", "backends/b.cfg"), "server b 127.0.0.1:9090\n") })

	// What is not a plain server line gets no further than the collector's validation.
	d.write("b", "port", "1\nprogram x")
	probe := d.add("probe")
	d.await(func() error {
		if status, _ := probe.try("status", "--state-dir", d.path("a", "state")); !strings.Contains(status, "1 failed") {
			return fmt.Errorf("the status is %s", status)
		}
		return nil
	})
	d.awaitServers(all, "a:8080", "b:9090")
	d.check(errors.Join(os.Remove(d.path("b", "port")), os.Remove(d.path("c", "drain"))))
	d.awaitServers(all, "a:8080", "b:8080", "c:8080")

	sick, healthy := d.awaitActive(all)
	d.write(sick, "sick", "")
	killed, _ := d.awaitActive(healthy)
	d.check(os.Remove(d.path(sick, "sick")))

	d.await(func() error {
		if members, _ := probe.try("cluster", "members", "--json", "--state-dir", d.path("a", "state")); strings.Count(members, `"voter"`) != 3 {
			return fmt.Errorf("the members are %s", members)
		}
		return nil
	})
	d.check(syscall.Kill(d.pid(killed), syscall.SIGKILL))
	left := slices.DeleteFunc(slices.Clone(all), func(node string) bool { return node == killed })
	d.awaitActive(left)
	d.awaitServers(left, left[0]+":8080", left[1]+":8080")
	d.named("shell").awaitLog(killed + ": down")

	pids := []int{d.pid(left[0]), d.pid(left[1])}
	d.check(d.script.Process.Signal(syscall.SIGINT))
	d.check(d.script.Await())
	for _, pid := range pids {
		if _, err := os.Stat(fmt.Sprint("/proc/", pid)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("process %d is still there", pid)
		}
	}
	if _, err := os.Stat(d.root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the scratch folder is still there: %v", err)
	}
}

func TestTheExamplePassesItsOwnTests(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../../examples/cluster")
	if err != nil {
		t.Fatal(err)
	}
	newLab(t).add("author").tend("test", example)
}
