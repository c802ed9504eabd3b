package cluster

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"tend/internal/model/report"
)

// rolling runs a server that notes its starts in a log that all nodes share. It is healthy unless its node has the file sick.
func rolling(shared *node) string {
	return fmt.Sprintf(`
file "${vars.root}/conf" { content = fs.read(%q), notify = @process["server"] }
process "server" {
  run     = "echo ${host.name} $(cat ${vars.root}/conf) >> %s; echo $$ > ${vars.root}/pid; exec sleep 600"
  settle  = 50ms
  timeout = 2s
  lock    = {name = "restart", cluster = true}
}
probe "server" { run = "test ! -e ${vars.root}/sick", interval = 100ms, failure_threshold = 1000, after = @process["server"] }
`, shared.path("version"), shared.path("starts"))
}

// started gives the nodes that have started a version, in order.
func (l *lab) started(version string) (nodes []*node) {
	text, _ := os.ReadFile(l.named("shared").path("starts"))
	for line := range strings.Lines(string(text)) {
		if name, found := strings.CutSuffix(line, " "+version+"\n"); found {
			nodes = append(nodes, l.named(name))
		}
	}
	return nodes
}

func (l *lab) awaitStarted(version string, count int) (nodes []*node) {
	l.Helper()
	l.await(func() error {
		if nodes = l.started(version); len(nodes) != count {
			return fmt.Errorf("version %s has been started %d times, want %d", version, len(nodes), count)
		}
		return nil
	})
	return nodes
}

func TestARollingRestartStopsAtAnUnhealthyNode(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	shared := l.add("shared")
	shared.write("version", "1")
	l.program = rolling(shared)
	nodes := l.form("a", "b", "c")
	for _, n := range nodes {
		n.converged()
		if n.write("sick", ""); strings.Contains(n.log(), "holding a lock") {
			t.Errorf("%s took the lock with nothing to restart", n.name)
		}
	}
	awaitQueueBehind := func(holder *node, done int) (waiting *node) {
		t.Helper()
		holder.awaitNote("process", "server", `holds the lock "restart" until probe["server"]`)
		for _, n := range nodes {
			if n.has("sick") && n != holder {
				n.awaitNote("process", "server", "held by "+holder.name)
				waiting = n
			}
		}
		if got := len(l.started("2")); got != done {
			t.Fatalf("there have been %d restarts, want %d", got, done)
		}
		return waiting
	}

	shared.write("version", "2")
	first := l.awaitStarted("2", 1)[0]
	awaitQueueBehind(first, 1)
	// Its new daemon starts the server again, and finds that it still holds the lock.
	first.restart()
	l.awaitStarted("2", 2)
	awaitQueueBehind(first, 2)
	first.remove("sick")

	second := l.awaitStarted("2", 3)[2]
	third := awaitQueueBehind(second, 3)
	second.remove("sick")
	third.remove("sick")
	l.awaitStarted("2", 4)
	for _, n := range nodes {
		n.converged()
		n.awaitLog("released a lock")
	}
}

func TestTheLocksOfANodeThatIsDownCanBeFreed(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	shared := l.add("shared")
	shared.write("version", "1")
	voter := l.found("voter")
	l.program = rolling(shared)
	nodes := []*node{l.join("a"), l.add("b").start("--join", voter.token("--no-vote"))}
	for _, n := range nodes {
		n.converged()
		n.write("sick", "")
	}
	voter.refuses("holds no lock", "cluster", "unlock", "a")
	voter.refuses("no member is named", "cluster", "unlock", "c")
	shared.write("version", "2")
	holder := l.awaitStarted("2", 1)[0]
	voter.refuses("is alive", "cluster", "unlock", holder.name)
	holder.refuses("only a voter", "cluster", "unlock", holder.name)
	holder.stop()
	waiter := nodes[1-slices.Index(nodes, holder)]
	voter.awaitAlive(waiter.name, "voter")
	waiter.awaitNote("process", "server", "held by "+holder.name)
	if said := voter.tend("cluster", "unlock", holder.name); !strings.Contains(said, "no longer holds restart") {
		t.Error(said)
	}
	l.awaitStarted("2", 2)

	// It is still a member, and now waits its turn.
	holder.remove("sick")
	holder.start().converged()
	shared.write("version", "3")
	holder.awaitNote("process", "server", "held by "+waiter.name)
}

func TestWithoutQuorumARestartWaitsAndARepairDoesNot(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	shared := l.add("shared")
	shared.write("version", "1")
	voter := l.found("voter")
	l.program = rolling(shared)
	n := l.join("client")
	n.converged()
	voter.stop()

	shared.write("version", "2")
	n.awaitNote("process", "server", "out of touch")
	n.awaitResource("process", "server", func(r report.Resource) bool { return r.Outcome == report.Pending })
	text, err := os.ReadFile(n.path("pid"))
	n.check(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	n.check(err)
	if len(l.started("2")) > 0 {
		t.Fatal("it restarted without the lock")
	}
	n.check(syscall.Kill(pid, syscall.SIGKILL))
	l.awaitStarted("2", 1)
	n.converged()

	shared.write("version", "3")
	n.awaitNote("process", "server", "out of touch")
	voter.start()
	l.awaitStarted("3", 1)
	n.awaitLog("released a lock")
	n.stop()
}

func TestApplyKeepsALockUntilALaterApplyIsHealthy(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	voter := l.found("voter")
	n := l.join("client")
	n.stop()
	const program = `
exec "upgrade" { run = "touch ${vars.root}/upgraded", creates = "${vars.root}/upgraded", lock = {name = "restart", cluster = true} }
probe "health" { run = "test ! -e ${vars.root}/sick", timeout = 100ms, after = @exec["upgrade"] }
`
	n.write(programFile, program)
	n.write("sick", "")
	if _, err := n.try(n.programArgs("apply")...); err == nil || !n.has("upgraded") {
		t.Fatalf("an apply that ends unhealthy gives %v", err)
	}
	voter.load(program)
	voter.awaitNote("exec", "upgrade", "held by client")
	n.remove("sick")
	n.tend(n.programArgs("apply")...)
	voter.awaitContent("upgraded", "")

	voter.stop()
	n.remove("upgraded")
	if _, err := n.try(n.programArgs("apply")...); err == nil || !strings.Contains(err.Error(), "out of touch") || n.has("upgraded") {
		t.Errorf("an apply without quorum gives %v", err)
	}
}
