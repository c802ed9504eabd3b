package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/model/deploy"
)

// following forms a cluster whose nodes follow deploys, and waits until each has said so.
func following(tb testing.TB, names ...string) []*node {
	tb.Helper()
	l := newLab(tb)
	l.follows = true
	nodes := l.form(names...)
	nodes[0].awaitReports(func(deploy.Report) bool { return true })
	return nodes
}

// awaitReports waits until every node that runs is seen alive, with a report that meets a condition.
func (n *node) awaitReports(condition func(deploy.Report) bool) {
	n.Helper()
	n.await(func() error {
		list, err := ask[struct{ Nodes []deploy.Node }](n, "deploys", "nodes")
		lags := func(node deploy.Node) bool {
			return n.named(node.Name).isRunning() && (!node.Alive || node.Report == nil || !condition(*node.Report))
		}
		if err == nil && (len(list.Nodes) != len(n.nodes) || slices.ContainsFunc(list.Nodes, lags)) {
			err = fmt.Errorf("the nodes are %+v", list.Nodes)
		}
		return err
	})
}

// site writes its version, and has a probe that fails while the node's folder has a file named sick-VERSION.
func site(version string) string {
	return fmt.Sprintf(`
		file "${vars.root}/version" { content = %[1]q }
		probe "site" {
			run = ["test", "!", "-e", "${vars.root}/sick-%[1]s"]
			interval = 100ms
		}
		`, version)
}

// deploy gives the run as the command has left it. Later flags win.
func (n *node) deploy(program string, flags ...string) deploy.Run {
	n.Helper()
	n.write("site/main.tend", program)
	run, err := ask[deploy.Run](n, slices.Concat([]string{"deploy", "site", "--yes", "--bake", "0s"}, flags)...)
	n.check(err)
	return run
}

func (n *node) awaitRun(id int, condition func(deploy.Run) bool) (run deploy.Run) {
	n.Helper()
	n.await(func() (err error) {
		if run, err = ask[deploy.Run](n, "deploys", "show", strconv.Itoa(id)); err == nil && !run.State.Ended() && !condition(run) {
			err = fmt.Errorf("the run is %+v", run)
		}
		return err
	})
	return run
}

func (n *node) awaitEnd(id int) deploy.Run {
	n.Helper()
	return n.awaitRun(id, func(deploy.Run) bool { return false })
}

// awaitBake gives the canary.
func (n *node) awaitBake(id int) *node {
	n.Helper()
	run := n.awaitRun(id, func(run deploy.Run) bool { return len(run.Waves) > 0 && run.Waves[0].State == "baking" })
	n.wantRun(run, deploy.RollingOut, "")
	return n.named(run.Waves[0].Nodes[0])
}

func (l *lab) wantRun(run deploy.Run, state deploy.State, reason string) {
	l.Helper()
	if run.State != state || !strings.Contains(run.Reason, reason) {
		l.Fatalf("want a run that is %s with the reason %q, got %+v", state, reason, run)
	}
}

// wantVersion does not wait: a run must not end before its nodes are there.
func (l *lab) wantVersion(version string, nodes ...*node) {
	l.Helper()
	for _, n := range nodes {
		l.check(rig.HasContent(n.path("version"), version))
	}
}

func (l *lab) wantNo(name string, nodes ...*node) {
	l.Helper()
	for _, n := range nodes {
		if _, err := os.Lstat(n.path(name)); !errors.Is(err, os.ErrNotExist) {
			l.Fatalf("%s has %s: %v", n.name, name, err)
		}
	}
}

func without(nodes []*node, gone ...*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return slices.Contains(gone, n) })
}

// novelty is a resource that a rollback must undo, and a trace that it cannot.
const novelty = `
	file "${vars.root}/novelty" { content = "new" }
	exec "trace" {
		run = ["touch", "${vars.root}/trace"]
		creates = "${vars.root}/trace"
	}`

func TestARolloutGoesInWavesAndCanBeTakenBack(t *testing.T) {
	t.Parallel()
	nodes := following(t, "a", "b", "c", "d", "e")
	a, client := nodes[0], nodes[0].withRole("client")[0]
	run := a.deploy(site("1"))
	a.wantRun(run, deploy.Applied, "")
	a.wantVersion("1", nodes...)
	var sizes []int
	for _, wave := range run.Waves {
		sizes = append(sizes, len(wave.Nodes))
	}
	if !slices.Equal(sizes, []int{1, 2, 2}) || run.Waves[0].Nodes[0] != client.name {
		t.Errorf("the waves were %+v", run.Waves)
	}

	client.stop()
	a.wantRun(a.deploy(site("2")+novelty), deploy.Applied, "1 of 5 nodes took no part")
	a.wantVersion("2", without(nodes, client)...)
	a.wantVersion("1", client)
	client.start()
	a.awaitReports(func(report deploy.Report) bool { return report.Run == 2 && report.Settled })
	a.wantVersion("2", client)
	client.awaitContent("novelty", "new")

	client.stop()
	a.tend("rollback")
	a.wantVersion("1", without(nodes, client)...)
	a.wantNo("novelty", without(nodes, client)...)
	a.wantRun(a.deploy(site("3")), deploy.Applied, "")
	client.start()
	client.awaitContent("version", "3")
	client.awaitGone("novelty")
}

func TestABadRevisionStopsAtTheCanary(t *testing.T) {
	t.Parallel()
	nodes := following(t, "a", "b")
	a, canary := nodes[0], nodes[1]
	a.wantRun(a.deploy(site("1")), deploy.Applied, "")

	canary.write("sick-2", "")
	a.write("site/main.tend", site("2")+novelty)
	if _, err := a.try("deploy", "site", "--yes", "--timeout", "4s"); err == nil || !strings.Contains(err.Error(), "exit status 1") {
		t.Errorf("the deploy ended with %v", err)
	}
	a.wantRun(a.awaitEnd(2), deploy.RolledBack, `b: probe["site"]`)
	a.wantVersion("1", nodes...)
	a.wantNo("novelty", nodes...)
	a.wantNo("trace", a)

	run := a.deploy(site("3")+novelty, "--bake", "1h", "--silence", "2s", "--no-wait")
	a.awaitBake(run.ID).freeze()
	a.wantRun(a.awaitEnd(run.ID), deploy.RolledBack, "b has been silent")
	a.wantNo("trace", a)
	canary.thaw()
	canary.awaitContent("version", "1")
	canary.awaitGone("novelty")
}

func TestARunSurvivesItsCoordinator(t *testing.T) {
	t.Parallel()
	nodes := following(t, "a", "b", "c")
	coordinator, heir := nodes[0], nodes[1]
	heir.wantRun(heir.deploy(site("1")), deploy.Applied, "")

	run := heir.deploy(site("2")+novelty, "--bake", "1h", "--no-wait")
	canary := heir.awaitBake(run.ID)
	coordinator.kill()
	canary.write("sick-2", "")
	heir.wantRun(heir.awaitEnd(run.ID), deploy.RolledBack, canary.name+`: probe["site"]`)
	heir.wantVersion("1", nodes...)
	heir.wantNo("trace", without(nodes, canary)...)

	// The coordinator takes its turn back in the middle of the next run.
	run = heir.deploy(site("3"), "--bake", "1s", "--no-wait")
	coordinator.start()
	heir.wantRun(heir.awaitEnd(run.ID), deploy.Applied, "")
	for _, n := range nodes {
		n.awaitContent("version", "3")
	}
}
