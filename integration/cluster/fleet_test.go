package cluster

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"tend/internal/observe/insight"
)

// awaitStandings takes them as "name=standing", the worst first.
func (n *node) awaitStandings(want string) (fleet insight.Fleet) {
	n.Helper()
	n.await(func() (err error) {
		fleet, err = ask[insight.Fleet](n, "status", "--fleet")
		var got []string
		for _, node := range fleet.Nodes {
			got = append(got, node.Name+"="+string(node.Standing))
		}
		if err == nil && strings.Join(got, " ") != want {
			err = fmt.Errorf("%s sees %+v, want %s", n.name, fleet, want)
		}
		return err
	})
	return fleet
}

func (n *node) expectExit(code int, words string, args ...string) {
	n.Helper()
	output, err := n.try(args...)
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	}
	if got != code || !strings.Contains(fmt.Sprint(output, err), words) {
		n.Errorf("tend %q: %s%v\nwant status %d with %q", args, output, err, code, words)
	}
}

func TestTheFleetsStatusFollowsItsNodes(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = `file "${vars["root"]}/motd" { content = "hello" }`
	voter := l.found("a")
	client := l.add("b", "--facts-dir", "facts")
	client.address = ""
	client.write("facts/rack.txt", "rack=12\n")
	client.start("--join", voter.token("--label", "zone=north"))
	voter.expectExit(0, "2 nodes: 2 compliant", "status", "--fleet", "--wait", "1m")
	client.expectExit(1, "b is not a voter", "status", "--fleet")

	voter.expectExit(0, "b     compliant  north        12", "inventory", "--where", "facts.rack>9", "--where", "cpus>=1", "--show", "labels.zone,facts.rack")
	if names := voter.tend("inventory", "--names", "--where", "!labels.zone", "--where", "kernel.name=Lin*"); names != "a\n" {
		t.Errorf("the nodes without a zone are %q", names)
	}
	voter.expectExit(1, "os.family", "inventory", "--where", "os.famly=debian")
	voter.expectExit(2, "0 nodes", "status", "--fleet", "--env", "staging")

	client.write(programFile, `file "${vars["root"]}/motd/impossible" { content = "hello" }`+"\n"+l.program)
	if trouble := voter.awaitStandings("b=failing a=compliant").Nodes[0].Trouble; trouble == "" {
		t.Error("a failing node has no trouble")
	}
	voter.expectExit(2, "1 failing, 1 compliant", "status", "--fleet")
	client.write(programFile, l.program)
	voter.awaitStandings("a=compliant b=compliant")
	voter.expectExit(0, "b: converged", "status", "--node", "b")

	client.freeze()
	voter.expectExit(1, "no answer from b", "status", "--node", "b")
	voter.awaitStandings("b=stale a=compliant")
	voter.expectExit(1, "the facts of b are unknown", "inventory", "--where", "facts.rack")
	client.thaw()
	voter.awaitStandings("a=compliant b=compliant")
	voter.expectExit(0, "b: converged", "status", "--node", "b")
}

func TestAVoterWithoutAQuorumVouchesForNobody(t *testing.T) {
	t.Parallel()
	nodes := newLab(t).form("a", "b", "c")
	nodes[2].awaitStandings("a=compliant b=compliant c=compliant")
	nodes[2].expectExit(0, "a: converged", "status", "--node", "a")
	nodes[0].kill()
	nodes[1].kill()
	if !nodes[2].awaitStandings("a=stale b=stale c=stale").NoQuorum {
		t.Error("the answer does not tell of the lost quorum")
	}
}

func TestALoneNodeIsAFleetOfOne(t *testing.T) {
	t.Parallel()
	lone := newLab(t).add("lone")
	lone.address = ""
	lone.start()
	lone.expectExit(0, "1 node: 1 compliant", "status", "--fleet", "--wait", "1m")
	lone.expectExit(0, "Linux", "inventory", "--show", "kernel")
	lone.expectExit(1, `no node is named "other"`, "status", "--node", "other")
	lone.expectExit(1, "in no cluster", "deploys", "nodes")
}
