package feeds

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tend/internal/model/report"
	"tend/internal/observe/feeds/feedtest"
	"tend/internal/observe/history"
)

func onEachSocket(t *testing.T, test func(*node, *feedtest.Agent, Options)) {
	for _, network := range []string{"udp", "unixgram"} {
		t.Run(network, func(t *testing.T) {
			n, agent := newNode(t), feedtest.NewAgent(t, network)
			test(n, agent, Options{DogStatsD: DogStatsDOptions{Address: agent.Address, Tags: []string{"env:prod"}, Interval: 20 * time.Millisecond}})
		})
	}
}

func TestDogStatsDEventsStayText(t *testing.T) {
	onEachSocket(t, func(n *node, agent *feedtest.Agent, options Options) {
		n.start(options)
		for i := range 4 {
			odd := repair(strings.Repeat("x", i)+strings.Repeat("é|,#\n", 60), strings.Repeat("x", i)+strings.Repeat("é\n", 5000))
			odd.Resource.Kind = "a|b,c\n"
			n.append(odd)
		}
		n.append(history.Event{Type: history.Decision, Action: "paused", Subject: "a\nb", By: "ada@example.org", Reason: "ask @all\r\n_sc|forged|2"})
		old := repair("old", "")
		old.Time = time.Now().Add(-48 * time.Hour)
		n.append(old)
		n.repairs("/etc/motd")

		got := agent.AwaitMessage("/etc/motd")
		for _, want := range []string{`:tend repaired file["/etc/motd"]|event 7 at `, `\ncontent old line -> new line\n-old\n+new|d:`, "|t:success|#node:web1,env:prod,type:resource,kind:file,outcome:repaired"} {
			if !strings.Contains(got, want) {
				n.Errorf("%s lacks %s", got, want)
			}
		}
		if got := agent.AwaitMessage("tend paused a b"); !strings.Contains(got, "ada@example.org") || strings.Contains(got, "@all") {
			n.Error(got)
		}
		if got := agent.AwaitMessage(`["old"]`); strings.Contains(got, "|d:") || len(agent.Messages("_e{")) != 7 {
			n.Error(got, len(agent.Messages("_e{")))
		}
	})
}

func TestDogStatsDLosesNothingWhileTheAgentIsDown(t *testing.T) {
	onEachSocket(t, func(n *node, agent *feedtest.Agent, options Options) {
		agent.Down()
		stop := n.start(options)
		for i := range 200 {
			n.repairs(fmt.Sprint("file-", i))
			n.CountRun("file", report.Repaired, 0)
		}
		n.awaitWarning("the dogstatsd feed has been failing")
		n.awaitWarning("the dogstatsd-metrics feed has been failing")
		agent.Up()
		agent.AwaitMessage("file-199")
		n.CountRun("file", report.Repaired, 0)
		n.change(func() { n.state.Holds = 9 })
		stop()
		agent.AwaitMessage("tend.holds:9|g")
		total := 0
		for _, message := range agent.Messages("tend.runs:") {
			var rise int
			_, err := fmt.Sscanf(message, "tend.runs:%d|c|#node:web1,env:prod,outcome:repaired", &rise)
			n.check(err)
			total += rise
		}
		if events := len(agent.Messages("_e{")); events != 200 || total != 201 {
			n.Errorf("the agent has %d events, and counts %d repairs", events, total)
		}
	})
}

func TestDogStatsDServiceChecks(t *testing.T) {
	onEachSocket(t, func(n *node, agent *feedtest.Agent, options Options) {
		n.timing.engine = 10 * time.Millisecond
		n.start(options)
		agent.AwaitMessage("_sc|tend.compliance|0|")
		n.change(func() { n.state.Summary.Drifted = 2 })
		agent.AwaitMessage("_sc|tend.compliance|1|")
		agent.AwaitMessage("tend.resources:2|g|#node:web1,env:prod,outcome:drifted")
		n.change(func() { n.state.Summary.Failed = 1 })
		agent.AwaitMessage("_sc|tend.compliance|2|#node:web1,env:prod|m:1 failed, 0 blocked, 2 drifted, 0 holds")
		n.change(func() { n.stuck = true })
		agent.AwaitMessage("_sc|tend.engine|2|")
		agent.AwaitMessage("_sc|tend.compliance|3|")
	})
}
