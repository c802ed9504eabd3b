package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"tend/internal/model/report"
)

// leaderFile exists on a leader only.
const leaderFile = `file "${vars.root}/leader" { content = host.name, while = @election["vip"] }` + "\n"

// awaitLeaders waits until just count of the nodes have the leader's file, and gives those and the others.
func awaitLeaders(count int, nodes ...*node) (leaders, others []*node) {
	nodes[0].Helper()
	nodes[0].await(func() error {
		leaders, others = nil, nil
		for _, n := range nodes {
			if n.has("leader") {
				leaders = append(leaders, n)
			} else {
				others = append(others, n)
			}
		}
		if len(leaders) != count {
			return fmt.Errorf("%d nodes lead, want %d", len(leaders), count)
		}
		return nil
	})
	return leaders, others
}

func awaitLeader(nodes ...*node) (leader *node, others []*node) {
	nodes[0].Helper()
	leaders, others := awaitLeaders(1, nodes...)
	return leaders[0], others
}

// tenure is one unbroken stretch of leading, as a node's log tells it. One that a kill ended has no end.
type tenure struct {
	node       string
	term       int64
	began, end time.Time
}

var seatLine = regexp.MustCompile(`(?m)^(\S+ \S+) (no longer )?leading election=vip term=(\d+)(?:.* ended=(\S+))?`)

// tenures gives those of all the lab's nodes, in the order in which they began.
func (l *lab) tenures() (all []tenure) {
	l.Helper()
	for _, n := range l.nodes {
		for _, line := range seatLine.FindAllStringSubmatch(n.log(), -1) {
			var err error
			if line[2] != "" {
				all[len(all)-1].end, err = time.Parse(time.RFC3339Nano, line[4])
				l.check(err)
				continue
			}
			t := tenure{node: n.name}
			t.began, err = time.ParseInLocation("2006-01-02 15:04:05.000", line[1], time.Local)
			l.check(err)
			t.term, err = strconv.ParseInt(line[3], 10, 64)
			l.check(err)
			all = append(all, t)
		}
	}
	slices.SortFunc(all, func(a, b tenure) int { return cmp.Or(a.began.Compare(b.began), cmp.Compare(a.term, b.term)) })
	return all
}

// checkSuccession fails unless the terms of a single seat have only risen, and no two tenures overlap.
func (l *lab) checkSuccession(atLeast int) {
	l.Helper()
	all := l.tenures()
	if len(all) < atLeast {
		l.Errorf("want at least %d tenures: %+v", atLeast, all)
	}
	for i := 1; i < len(all); i++ {
		last, next := all[i-1], all[i]
		// The log's own times are whole milliseconds.
		if next.term < last.term || next.term == last.term && next.node != last.node || next.began.Before(last.end.Truncate(time.Millisecond)) {
			l.Errorf("%+v is followed by %+v", last, next)
		}
	}
}

func TestASeatFailsOverAndIsNotTakenBack(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = eligibleUnlessBarred + leaderFile
	nodes := l.form("a", "b", "c")
	for _, fault := range []struct{ strike, mend func(*node) }{
		{(*node).kill, func(n *node) { n.start() }},
		{(*node).freeze, (*node).thaw},
		{(*node).stop, func(n *node) { n.start() }},
		{func(n *node) { n.write("barred", "") }, func(n *node) { n.remove("barred") }},
	} {
		former, others := awaitLeader(nodes...)
		fault.strike(former)
		successor, _ := awaitLeader(others...)
		successor.awaitContent("role", "active")
		fault.mend(former)
		former.awaitGone("leader")
		former.awaitContent("role", "standby")
		former.awaitNote("election", "vip", "standby: led by")
		former.converged()
	}
	l.checkSuccession(5)
}

func TestAGracefulStopWithdrawsBeforeItHandsOver(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	order := l.add("shared").path("order")
	l.program = eligibleUnlessBarred + leaderFile + fmt.Sprintf(`
let order = %q
process "server" {
  run   = "trap 'sleep 0.3; echo ${host.name} stopped >> ${order}; exit' TERM; echo ${host.name} started >> ${order}; while :; do sleep 0.05; done"
  while = @election["vip"]
}
if !@election["vip"].leading {
  exec "demote" { run = "sleep 0.5; touch ${vars.root}/demoted", always = true }
}
`, order)
	a := l.found("a")
	a.converged()
	b := l.join("b")
	b.converged()

	// Neither campaigns, and both show who leads.
	for n, want := range map[*node]string{a: "leading, in term", b: "standby: led by a"} {
		plan, err := ask[report.Report](n, n.programArgs("plan")...)
		if n.check(err); !strings.HasPrefix(plan.Resources[0].Note, want) || n.has("leader") != (n == a) {
			t.Errorf("the plan of %s is %+v", n.name, plan)
		}
	}
	// b is the client, so the store stays up when it stops.
	a.write("barred", "")
	b.awaitContent("leader", "b")
	b.converged()
	a.remove("barred")
	a.awaitNote("election", "vip", "led by b")
	b.remove("demoted")
	b.signal(syscall.SIGTERM)
	a.awaitContent("leader", "a")
	if b.has("leader") || !b.has("demoted") {
		t.Error("a leads before b has stepped down")
	}
	b.check(b.awaitExit())
	b.awaitContent("role", "standby")
	l.named("shared").awaitContent("order", "a started\na stopped\nb started\nb stopped\na started\n")

	b.write("leader", "left over")
	if b.tend(b.programArgs("apply")...); b.has("leader") {
		t.Error("apply in a cluster acted as a leader")
	}
	l.checkSuccession(3)
}

func TestSeveralSeatsAndLostQuorum(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = leaderFile + `
election "vip" { seats = 2 }
file "${vars.root}/role" { content = "${@election["vip"].leading} ${len(@election["vip"].leaders)}" }
`
	nodes := l.form("a", "b", "c")
	leaders, others := awaitLeaders(2, nodes...)
	others[0].awaitContent("role", "false 2")
	leaders[0].stop()
	awaitLeaders(2, leaders[1], others[0])

	others[0].kill()
	last := leaders[1]
	last.awaitGone("leader")
	last.awaitContent("role", "false 2")
	last.awaitNote("election", "vip", "out of touch")

	last.kill()
	last.write("leader", "left over")
	last.remove("role")
	last.start()
	last.awaitGone("leader")
	last.awaitContent("role", "false 0")

	leaders[0].start()
	awaitLeaders(2, leaders...)
}

func TestALeaderThatLeavesHandsOver(t *testing.T) {
	t.Parallel()
	// A seat that was left to run out would stay empty for longer than the test waits.
	l := newLab(t, "--heartbeat", "2s")
	l.program = eligibleUnlessBarred + leaderFile
	voter := l.add("a")
	voter.write("barred", "")
	voter.start("--cluster-init")
	// At this heartbeat, raft's first election may take 20 s, which is longer than a command waits.
	voter.await(func() error {
		_, err := voter.try("cluster", "token")
		return err
	})
	token := voter.token("--no-vote")
	client := l.add("b").start("--join", token)
	client.awaitContent("role", "active")
	voter.remove("barred")

	client.tend("cluster", "leave")
	l.wantNo("leader", client)
	voter.awaitContent("leader", "a")
	client.awaitContent("role", "standby")

	l.add("c").start("--join", token)
	voter.refuses("is the last voter", "cluster", "leave")
	if all := l.tenures(); len(all) != 2 || !all[0].end.Before(all[1].began.Add(time.Millisecond)) || !all[1].end.IsZero() {
		t.Errorf("the tenures were %+v", all)
	}
}
