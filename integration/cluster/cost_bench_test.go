package cluster

import (
	"fmt"
	"testing"
	"time"

	"tend/integration/internal/rig"
	"tend/internal/model/deploy"
)

// cost is what some daemons use together.
type cost struct{ processorPercent, privateMB float64 }

// idleCosts watches groups of daemons over the same time.
func idleCosts(groups ...[]*node) []cost {
	const settling, watched = 15 * time.Second, 30 * time.Second
	used := func(group []*node) (total time.Duration) {
		for _, n := range group {
			total += n.processorTime()
		}
		return total
	}
	time.Sleep(settling)
	before, costs := make([]time.Duration, len(groups)), make([]cost, len(groups))
	for i, group := range groups {
		before[i] = used(group)
	}
	time.Sleep(watched)
	for i, group := range groups {
		costs[i].processorPercent = 100 * (used(group) - before[i]).Seconds() / watched.Seconds()
		for _, n := range group {
			costs[i].privateMB += rig.MemoryMB(n, n.daemon.Process.Pid, "RssAnon")
		}
	}
	return costs
}

// BenchmarkCostOfANode compares three voters alone with the same after 200 daemons have joined and taken a deploy.
func BenchmarkCostOfANode(b *testing.B) {
	const count, together = 200, 10
	voters := following(b, "a", "b", "c")
	alone := idleCosts(voters)[0]

	token := voters[0].token("--no-vote")
	var clients []*node
	for len(clients) < count {
		for range together {
			client := voters[0].add(fmt.Sprintf("n%03d", len(clients)))
			client.address = ""
			clients = append(clients, client.launch("--join", token))
		}
		for _, n := range clients[len(clients)-together:] {
			n.converged()
		}
	}
	spent := func() time.Duration {
		return voters[0].processorTime() + voters[1].processorTime() + voters[2].processorTime()
	}
	before := spent()
	voters[0].wantRun(voters[0].deploy(motdSite("one")), deploy.Applied, "")
	deploying := spent() - before

	costs := idleCosts(voters, clients)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(alone.processorPercent/3, "voter-alone-cpu-%")
	b.ReportMetric(alone.privateMB/3, "voter-alone-MB")
	b.ReportMetric((costs[0].processorPercent-alone.processorPercent)/3/count, "voter-cpu-%/node")
	b.ReportMetric((costs[0].privateMB-alone.privateMB)/3/count*1024, "voter-KB/node")
	b.ReportMetric(deploying.Seconds()*1000/3/count, "voter-deploy-ms/node")
	b.ReportMetric(costs[1].processorPercent/count, "client-cpu-%")
	b.ReportMetric(costs[1].privateMB/count, "client-MB")
}
