package integration

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
	"tend/integration/internal/workload"
)

// timePass times a command from start to exit.
func (n node) timePass(s *rig.Samples, command *exec.Cmd) {
	var output []byte
	var err error
	if s.Time(func() { output, err = command.CombinedOutput() }); err != nil {
		n.Fatalf("%s: %v\n%.2000s", command, err, output)
	}
}

// weighPass is timePass, and gives the command's peak memory. Linux starts a child's peak at its parent's, so that is brought down first.
func (w bench) weighPass(s *rig.Samples, command *exec.Cmd) (peakMB float64) {
	const resetPeak = "5"
	debug.FreeOSMemory()
	w.check(os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0))
	w.timePass(s, command)
	peakMB = float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if own := rig.MemoryMB(w, os.Getpid(), "VmHWM"); peakMB < 1.1*own {
		w.Fatalf("the peak of %.0f MB may be the benchmark's own, which is %.0f MB", peakMB, own)
	}
	return peakMB
}

// BenchmarkPass times a first pass, with no earlier state, and then one with nothing to change.
func BenchmarkPass(b *testing.B) {
	for _, count := range []int{1, workload.PerFolder, benchFiles} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newBench(b, count)
			floor := contender{"floor", count, passSamples, func(_ node, files workload.Files) func(*rig.Samples) {
				return func(s *rig.Samples) { w.timePass(s, w.floor("converge", files)) }
			}}
			all := append([]contender{tendWith("tend", workload.Files.OneByOne), tendWith("looped", workload.Files.Components), floor}, installedPeers()...)
			first, again := make([]rig.Samples, len(all)), make([]rig.Samples, len(all))
			for sample := range passSamples {
				for i, c := range all {
					if sample >= c.samples || count > c.most {
						continue
					}
					// Fresh folders, since ext4 is slow to reuse inodes that were just freed.
					home := newNode(b)
					files := workload.Files{Root: home.path("out"), Count: count}
					pass := c.prepare(home, files)
					for _, s := range []*rig.Samples{&first[i], &again[i]} {
						unix.Sync()
						pass(s)
						w.verify(files)
					}
				}
			}
			reportBesideTend(b, "first", all, first)
			reportBesideTend(b, "no-change", all, again)
		})
	}
}

// reportBesideTend takes the first contender for tend.
func reportBesideTend(b *testing.B, pass string, all []contender, times []rig.Samples) {
	b.ReportMetric(0, "ns/op")
	for i, c := range all {
		if len(times[i]) == 0 {
			continue
		}
		if b.ReportMetric(times[i].Percentile(50), pass+"/"+c.name+"-ms"); i > 0 {
			b.ReportMetric(times[i].Percentile(50)/times[0].Percentile(50), pass+"/"+c.name+"-per-tend")
		}
	}
}

// BenchmarkGrowth takes the time and the peak memory of a no-change apply, at two sizes.
func BenchmarkGrowth(b *testing.B) {
	sizes := [2]bench{newBench(b, benchFiles), newBench(b, 10*benchFiles)}
	for _, w := range sizes {
		w.check(w.floor("converge", w.files).Run())
		w.verify(w.files)
	}
	for _, shape := range []struct {
		name    string
		program func(workload.Files) string
	}{
		{"flat", workload.Files.OneByOne}, {"looped", workload.Files.Components},
		{"chain", workload.Files.Chain}, {"fan", workload.Files.Fan}, {"staged", workload.Files.Staged},
	} {
		b.Run(shape.name, func(b *testing.B) {
			var times [2]rig.Samples
			var peakMB [2]float64
			for range passSamples {
				for i, w := range sizes {
					w.TB = b
					w.write("main.tend", shape.program(w.files))
					peakMB[i] = max(peakMB[i], w.weighPass(&times[i], w.command("apply", "main.tend", "--detailed-exitcode")))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[0].Percentile(50), "10k-ms")
			b.ReportMetric(times[1].Percentile(50), "100k-ms")
			b.ReportMetric(times[1].Percentile(50)/times[0].Percentile(50), "x-time")
			b.ReportMetric(peakMB[0], "10k-MB")
			b.ReportMetric(peakMB[1], "100k-MB")
			b.ReportMetric(peakMB[1]/peakMB[0], "x-memory")
		})
	}
}
