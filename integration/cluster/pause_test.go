package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tend/integration/internal/rig"
	"tend/internal/api"
	"tend/internal/model/pause"
	"tend/internal/model/report"
)

const pausedProgram = `file "${vars.root}/motd" { content = "right" }`

// keepsDrift changes the file, and waits until the node has seen that and left it.
func (n *node) keepsDrift(text string) {
	n.Helper()
	n.write("motd", text)
	n.awaitDrift(text)
}

func (n *node) awaitDrift(text string) {
	n.Helper()
	n.awaitStatus(func(status report.Report) error {
		if status.Summary.Drifted == 0 || !status.Converged {
			return fmt.Errorf("no drift is reported: %+v", status.Summary)
		}
		return nil
	})
	n.check(rig.HasContent(n.path("motd"), text))
}

func (n *node) awaitOutput(text string, args ...string) {
	n.Helper()
	n.await(func() error {
		output, err := n.try(args...)
		if err == nil && !strings.Contains(output, text) {
			err = fmt.Errorf("tend %q does not say %q:\n%s", args, text, output)
		}
		return err
	})
}

func TestAFleetsPauseReachesNodesThatWereOffAndOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.program = pausedProgram
	voter := l.found("voter")
	client := l.joinExporter("client", "web", pausedProgram)
	client.awaitContent("motd", "right")
	client.stop()

	receipt, err := ask[pause.Receipt](voter, "pause", "--fleet", "--reason", "incident")
	if l.check(err); !slices.Equal(receipt.Awaited, []string{"client"}) || receipt.Resources != 1 {
		t.Errorf("got %+v", receipt)
	}
	voter.keepsDrift("by hand")

	// The node has never heard of the pause, and asks before its first change.
	client.write("motd", "by hand")
	client.start().awaitDrift("by hand")
	if _, err := client.try("resume", "--id", receipt.ID); err == nil || !strings.Contains(err.Error(), "not a voter") {
		t.Errorf("a client's resume gave %v", err)
	}

	client.refuses("is in contact", "resume", "--id", receipt.ID, "--here")

	voter.stop()
	client.kill()
	client.start().awaitDrift("by hand")
	client.tend("pause", "file", client.path("motd"), "--reason", "mine")

	voter.start().awaitDrift("by hand")
	voter.awaitOutput("mine", "pause", "--list")
	list, err := ask[api.PauseList](voter, "pause", "--list")
	if l.check(err); len(list.Pauses) != 2 || len(list.Pauses[0].Awaited) != 0 || list.Pauses[1].Node != "client" {
		t.Errorf("got %+v", list)
	}
	voter.tend("resume", "--fleet", "--reason", "over")
	voter.awaitContent("motd", "right")
	client.awaitOutput("over", "history")
	client.awaitDrift("by hand")

	voter.awaitOutput("because of a pause", "why", "file", client.path("motd"), "--node", "client")
	voter.tend("resume", "file", client.path("motd"), "--node", "client")
	client.awaitContent("motd", "right")

	voter.tend("pause", "--node", "client", "--for", "1s")
	client.write("motd", "by hand")
	client.awaitContent("motd", "right")
	voter.awaitOutput("expire", "history")
}

func TestAPausedNodeKeepsItsSeatAndExportsButWinsNoSeat(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	const leading = "election \"e\" { eligible = !fs.exists(\"${vars.root}/out\") }\n" +
		"file \"${vars.root}/led\" { content = \"x\", while = @election[\"e\"] }\n"
	first := l.add("first")
	first.write(programFile, leading+`collect file "${vars.root}/in*" {}`)
	first.start("--cluster-init").awaitContent("led", "x")
	second := l.joinExporter("second", "web", leading+fmt.Sprintf("export file %q { content = \"x\" }\n", first.path("in")))
	first.awaitContent("in", "x")

	first.tend("pause", "--fleet")
	second.restart()
	second.awaitOutput("a paused node does not campaign", "status")
	if status := second.converged(); status.Summary.Drifted != 0 {
		t.Errorf("the restart lost the export: %+v", status.Resources)
	}
	first.awaitOutput("leading, in term", "status")

	first.write("out", "")
	first.awaitGone("led")
	second.awaitOutput("a paused node does not campaign", "status")
	first.tend("resume", "--fleet")
	second.awaitContent("led", "x")
}

func TestANodeThatIsCutOffLiftsTheClustersPauseUntilItIsBack(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	voter := l.found("voter")
	client := l.joinExporter("client", "web", pausedProgram)
	client.awaitContent("motd", "right")
	receipt, err := ask[pause.Receipt](voter, "pause", "--env", "production")
	l.check(err)
	client.awaitOutput(receipt.ID, "status")
	client.keepsDrift("by hand")

	voter.stop()
	client.refuses("--here", "resume", "--id", receipt.ID)
	client.awaitOutput("resumed", "resume", "--id", receipt.ID, "--here")
	client.awaitContent("motd", "right")
	voter.start()
	client.awaitOutput(receipt.ID, "status")
	client.keepsDrift("by hand")
}

func TestAPausedResourceLeavesTheQueueForItsLock(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	shared := l.add("shared")
	shared.write("version", "1")
	l.program = rolling(shared)
	nodes := l.form("a", "b")
	for _, n := range nodes {
		n.converged()
		n.write("sick", "")
	}
	shared.write("version", "2")
	holder := l.awaitStarted("2", 1)[0]
	waiter := nodes[1-slices.Index(nodes, holder)]
	waiter.awaitNote("process", "server", "held by "+holder.name)
	waiter.tend("pause", "process", "server")
	waiter.remove("sick")
	holder.remove("sick")
	holder.awaitLog("released a lock")

	// Had the paused node kept its place, it would now hold the lock for good.
	shared.write("version", "3")
	if started := l.awaitStarted("3", 1)[0]; started != holder || len(l.started("2")) != 1 {
		t.Fatal("the paused node has restarted its server")
	}
	waiter.tend("resume", "process", "server")
	l.awaitStarted("3", 2)
}
