package cluster

import (
	"os"
	"syscall"
	"testing"
	"time"

	"tend/integration/internal/rig"
)

const failoverSamples = 10

// untilAnyLeads looks more often than await does, since a handover takes milliseconds.
func untilAnyLeads(nodes []*node) {
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(500 * time.Microsecond) {
		for _, n := range nodes {
			if rig.HasContent(n.path("role"), "active") == nil {
				return
			}
		}
	}
	nodes[0].Fatal("no node has taken over")
}

// BenchmarkFailover times from a signal to the leader until another node's role file says that it leads.
// Each sample has a cluster of its own, of three voters. The founder leads raft.
func BenchmarkFailover(b *testing.B) {
	for _, scenario := range []struct {
		name   string
		signal syscall.Signal
		victim int
	}{
		{"stop", syscall.SIGTERM, 1},
		{"stop_of_raft_leader", syscall.SIGTERM, 0},
		{"kill", syscall.SIGKILL, 1},
		{"kill_of_raft_leader", syscall.SIGKILL, 0},
		{"freeze_of_raft_leader", syscall.SIGSTOP, 0},
	} {
		b.Run(scenario.name, func(b *testing.B) {
			var samples rig.Samples
			for range failoverSamples {
				l, victim, others := ledBy(b, scenario.victim)
				samples.Time(func() {
					victim.signal(scenario.signal)
					untilAnyLeads(others)
				})
				l.end()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(samples.Percentile(50), "median-ms")
			b.ReportMetric(samples.Percentile(99), "worst-ms")
		})
	}
}

// BenchmarkSteadiness counts how often a leader steps down when another node, the raft leader, is lost.
func BenchmarkSteadiness(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"kill": syscall.SIGKILL, "freeze": syscall.SIGSTOP} {
		b.Run(name, func(b *testing.B) {
			flaps := 0
			for range failoverSamples {
				l, _, others := ledBy(b, 1)
				others[0].signal(signal)
				time.Sleep(3 * time.Second) // Any proof from before the signal has ended by then.
				if all := l.tenures(); len(all) != 1 || !all[0].end.IsZero() {
					flaps++
				}
				l.end()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(flaps)/failoverSamples, "%-stepped-down")
		})
	}
}

// ledBy forms a cluster in which the node at an index leads.
func ledBy(b *testing.B, index int) (l *lab, leader *node, others []*node) {
	l = newLab(b)
	nodes := l.form("a", "b", "c")
	leader = nodes[index]
	leader.load(eligibleUnlessBarred)
	leader.awaitContent("role", "active")
	for _, n := range nodes {
		if n != leader {
			n.load(eligibleUnlessBarred)
			n.awaitNote("election", "vip", "led by "+leader.name)
			n.converged()
			others = append(others, n)
		}
	}
	return l, leader, others
}

// end kills the lab's daemons, which would otherwise load the machine until the benchmark ends.
func (l *lab) end() {
	for _, n := range l.nodes {
		_ = n.daemon.Process.Signal(os.Kill) // The victim may be gone.
		_ = n.awaitExit()
	}
}
