package integration

import (
	"fmt"
	"strings"
	"testing"

	"tend/integration/internal/rig"
)

// BenchmarkScrape has every resource counted. They are absent, so that nothing is written.
func BenchmarkScrape(b *testing.B) {
	const count = 100_000
	n := newNode(b)
	n.write("main.tend", fmt.Sprintf(`for i in range(%d) { file "%s/f${i}" { state = "absent" } }`, count, n.path("none")))
	d := n.daemon("main.tend", "--metrics", "127.0.0.1:0")
	var scrapes rig.Samples
	for range 20 {
		scrapes.Time(func() {
			if got := scrape(n, d, "/metrics"); !strings.Contains(got, fmt.Sprintf(`tend_resources{outcome="kept"} %d`, count)) {
				b.Fatal(got)
			}
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(scrapes.Percentile(50), "scrape-ms")
}

// BenchmarkRepairWithFeeds is BenchmarkRepair with every feed on.
func BenchmarkRepairWithFeeds(b *testing.B) {
	w := newBench(b, benchFiles)
	r := newReceivers(w.node)
	w.tend("apply", "main.tend")
	w.daemon("main.tend", "--config", "config.toml", "--dogstatsd-interval", "10s")
	w.startFloor()
	var tend, floor rig.Samples
	for sample := range repairSamples {
		w.repair(&floor, w.floorFiles, sample)
		w.repair(&tend, w.files, sample)
	}
	w.check(r.await("-drift"))
	rig.ReportBeside(b, tend, floor)
}
