package integration

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/resource"
)

// BenchmarkHistoryCost takes turns between a daemon as it is, and one that can neither store
// events, since its history has a newer format, nor learn of writers, being in a user namespace.
func BenchmarkHistoryCost(b *testing.B) {
	// Both have the same files, since one folder can be a good deal slower than the next.
	with, without := newBench(b, 1_000), newNode(b)
	without.write("state/history/00000000000000000001.jsonl", `{"format":1000}`+"\n")
	namespace := &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
	}
	turn := func(n node, attributes *syscall.SysProcAttr, samples *rig.Samples) {
		d := &daemonProcess{Cmd: n.command("run", with.path("main.tend"))}
		d.SysProcAttr = attributes
		n.check(d.Start())
		defer func() { n.check(d.end(syscall.SIGTERM)) }()
		n.converged()
		for range 25 {
			with.repair(samples, with.files, len(*samples))
		}
		if warnings := n.converged().Warnings; (len(warnings) > 0) != (attributes != nil) {
			b.Fatalf("only the second daemon should have no history: %q", warnings)
		}
	}
	var full, plain rig.Samples
	for len(full) < 2*repairSamples {
		turn(with.node, nil, &full)
		turn(without, namespace, &plain)
	}
	if recorded := strings.Count(string(with.tend("history", "--limit=0", "--json")), `"cause":"drift"`); recorded < len(full) {
		b.Fatalf("%d of %d repairs are recorded", recorded, len(full))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(full.Percentile(50), "with-ms")
	b.ReportMetric(plain.Percentile(50), "without-ms")
	b.ReportMetric(100*(full.Percentile(50)/plain.Percentile(50)-1), "added-%")
	b.ReportMetric(full.Percentile(99), "with-p99-ms")
	b.ReportMetric(plain.Percentile(99), "without-p99-ms")
}

// BenchmarkHistoryQuery times the whole command over a million events of the last 300 days.
func BenchmarkHistoryQuery(b *testing.B) {
	const events = 1_000_000
	n := newNode(b)
	n.check(os.Mkdir(n.path("state"), 0o700))
	// The store is large, so that so many events at once are not taken for a storm.
	store := history.Open(history.Config{StateDir: n.path("state"), Node: "node1", Retention: history.Retention{Size: 1 << 40}, Log: slog.Default()})
	for i := range events {
		event := history.Event{
			Time: time.Now().Add(-time.Duration(events-i) * 26 * time.Second), Type: history.Resource, Cause: "drift", Outcome: report.Repaired,
			Resource: resource.ID{Kind: "file", Name: fmt.Sprint("/etc/app/f", i%5000)},
			Changes:  []report.Change{{Field: "content", From: "6 bytes", To: "6 other bytes", Diff: "@@ -1 +1 @@\n-wrong\n+right\n"}},
		}
		if i%300_000 == 0 {
			event.Outcome = report.Failed
		}
		if store.Append(event, nil); i%10_000 == 0 {
			_, err := store.Events(b.Context(), history.Query{Limit: 1})
			n.check(err)
		}
	}
	store.Close()
	for _, query := range []struct {
		name string
		args []string
		want int
	}{
		{"resource", []string{"file", "/etc/app/f7", "--limit=0"}, events / 5000},
		{"rare", []string{"--outcome=failed"}, 4},
		{"time", []string{"--since=200d", "--until=199d", "--limit=100"}, 100},
	} {
		b.Run(query.name, func(b *testing.B) {
			var cold, warm rig.Samples
			for range passSamples {
				evict(n, n.path("state/history/*"))
				for _, samples := range []*rig.Samples{&cold, &warm} {
					var output []byte
					samples.Time(func() { output = n.tend(append([]string{"history", "--json"}, query.args...)...) })
					if got := strings.Count(string(output), `"seq"`); got != query.want {
						b.Fatalf("%d events, not %d", got, query.want)
					}
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cold.Percentile(50), "cold-ms")
			b.ReportMetric(warm.Percentile(50), "warm-ms")
		})
	}
}

// evict takes files out of the page cache.
func evict(n node, pattern string) {
	paths, err := filepath.Glob(pattern)
	n.check(err)
	for _, path := range paths {
		file, err := os.Open(path)
		n.check(err)
		n.check(file.Sync())
		n.check(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
		n.check(file.Close())
	}
}
