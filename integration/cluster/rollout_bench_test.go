package cluster

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"tend/integration/internal/rig"
)

// BenchmarkDeploy times `tend deploy`, start to exit, for a one-line change on 5 nodes with 1,000 files each, in the default waves with no bake.
func BenchmarkDeploy(b *testing.B) {
	const files, samples = 1000, 10
	nodes := following(b, "a", "b", "c", "d", "e")
	var rest strings.Builder
	for i := 1; i < files; i++ {
		fmt.Fprintf(&rest, "file \"${vars.root}/file-%d\" { content = \"%0100d\" }\n", i, i)
	}
	var tend rig.Samples
	for sample := range 1 + samples {
		version := strconv.Itoa(sample)
		nodes[0].write("site/main.tend", fmt.Sprintf("file \"${vars.root}/version\" { content = %q }\n%s", version, &rest))
		tend.Time(func() { nodes[0].tend("deploy", "site", "--yes", "--bake", "0s") })
		nodes[0].wantVersion(version, nodes...)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tend[:1].Percentile(50), "first-ms")
	b.ReportMetric(tend[1:].Percentile(50), "tend-ms")
	b.ReportMetric(tend[1:].Percentile(99), "slowest-ms")
}
