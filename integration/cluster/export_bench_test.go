package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"tend/integration/internal/rig"
)

const exportSamples = 300

// startFloor runs internal/cluster/floor in the folder of a node that is never started.
func (l *lab) startFloor() *node {
	n := l.add("floor")
	if output, err := exec.Command("go", "build", "-o", n.path("floor"), "tend/internal/cluster/floor").CombinedOutput(); err != nil {
		l.Fatalf("building the floor: %v\n%s", err, output)
	}
	n.write("in/value", "start")
	n.write("out/value", "")
	addresses := []string{l.freshAddress(), l.freshAddress(), l.freshAddress()}
	for member := range addresses {
		command := exec.Command(n.path("floor"), append([]string{strconv.Itoa(member), n.folder}, addresses...)...)
		command.Stderr = os.Stderr
		p, err := rig.Spawn(command)
		l.check(err)
		l.Cleanup(func() {
			_ = p.Process.Kill()
			<-p.Ended
		})
	}
	n.awaitContent("out/value", "start")
	return n
}

// carry has one node export in/value, among others, for another to collect as out/value.
func carry(from, to *node, among int) {
	from.write("in/value", "start")
	to.load(`collect file "${vars.root}/out/*" {}`)
	from.load(fmt.Sprintf(`
		let out = %q
		export file "${out}/value" { content = fs.read("${vars.root}/in/value") }
		for i in range(%d) {
			export file "${out}/${i}" { content = "backend ${i}" }
		}`, to.path("out"), among-1))
	to.awaitContent("out/value", "start")
	from.converged()
	to.await(func() error {
		if collected, err := os.ReadDir(to.path("out")); len(collected) != among {
			return fmt.Errorf("%d of %d are collected: %w", len(collected), among, err)
		}
		return nil
	})
	to.converged()
}

func sampleCarry(s *rig.Samples, from, to *node, sample int) {
	text := strconv.Itoa(sample)
	s.Reaction(from, from.path("in/value"), text, to.path("out/value"), text)
}

// BenchmarkExport times a change from the input of an export to its collector's disk. There are three voters, and neither end leads raft.
func BenchmarkExport(b *testing.B) {
	for _, among := range []int{1, 5_000} {
		b.Run(strconv.Itoa(among), func(b *testing.B) {
			l := newLab(b)
			nodes, bare := l.form("a", "b", "c"), l.startFloor()
			carry(nodes[1], nodes[2], among)
			var tend, floor rig.Samples
			for sample := range exportSamples {
				sampleCarry(&floor, bare, bare, sample)
				sampleCarry(&tend, nodes[1], nodes[2], sample)
			}
			rig.ReportBeside(b, tend, floor)
		})
	}
}

func (n *node) processorTime() time.Duration { return rig.ProcessorTime(n, n.daemon.Process.Pid) }

// BenchmarkOneExportAmong times one changed export among many. The collector does not vote, so its processor time is that of collecting.
func BenchmarkOneExportAmong(b *testing.B) {
	for _, count := range []int{100, 10_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			nodes := newLab(b).form("exporter", "collector")
			carry(nodes[0], nodes[1], count)
			var tend rig.Samples
			before := nodes[1].processorTime()
			for sample := range exportSamples {
				sampleCarry(&tend, nodes[0], nodes[1], sample)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(tend.Percentile(50), "tend-ms")
			b.ReportMetric((nodes[1].processorTime()-before).Seconds()*1000/exportSamples, "collector-cpu-ms")
		})
	}
}

// BenchmarkFiftyNodes starts 49 nodes at once beside a founder. They have converged when each has on its disk what all share.
func BenchmarkFiftyNodes(b *testing.B) {
	const count = 50
	l := newLab(b)
	l.program = `
		share "peers" { value = host.name }
		file "${vars.root}/peers" { content = str.join([name for _, name in cluster.shared("peers")], " ") }`
	founder, names := l.found("n00"), []string{"n00"}
	token := founder.token("--uses", strconv.Itoa(count-1))
	for i := 1; i < count; i++ {
		names = append(names, l.add(fmt.Sprintf("n%02d", i)).name)
	}

	began := time.Now()
	for _, n := range l.nodes[1:] {
		n.launch("--join", token)
	}
	for _, n := range l.nodes {
		n.awaitContent("peers", strings.Join(names, " "))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(time.Since(began).Seconds(), "converged-s")
	founder.awaitAlive(names...)
	founder.awaitVoters(3)
	b.ReportMetric(time.Since(began).Seconds(), "three-voters-s")
}
