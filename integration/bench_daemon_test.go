package integration

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
	"tend/integration/internal/workload"
)

func BenchmarkRepair(b *testing.B) {
	for _, count := range []int{1_000, benchFiles, 10 * benchFiles} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newBench(b, count)
			w.daemon("main.tend")
			w.startFloor()
			var tend, floor rig.Samples
			for sample := range repairSamples {
				w.repair(&floor, w.floorFiles, sample)
				w.repair(&tend, w.files, sample)
			}
			rig.ReportBeside(b, tend, floor)
		})
	}
}

func BenchmarkInputFollows(b *testing.B) {
	w := newBench(b, benchFiles)
	input, follower := w.path("inputs/input"), w.path("tend/follower")
	w.write("inputs/input", "start")
	w.write("main.tend", w.files.OneByOne()+fmt.Sprintf("file %q { content = fs.read(%q) }\n", follower, input))
	w.daemon("main.tend")
	w.startFloor()
	var tend, floor rig.Samples
	for sample := range repairSamples {
		w.repair(&floor, w.floorFiles, sample)
		tend.Reaction(w, input, strconv.Itoa(sample), follower, strconv.Itoa(sample))
	}
	rig.ReportBeside(b, tend, floor)
}

func BenchmarkSavedEdit(b *testing.B) {
	for _, count := range []int{1_000, benchFiles} {
		for name, spell := range map[string]func(workload.Files) string{"declared": workload.Files.OneByOne, "looped": workload.Files.Components} {
			b.Run(fmt.Sprint(count, "/", name), func(b *testing.B) {
				w := newBench(b, count)
				edited := w.path("tend/edited")
				program := func(text string) string {
					return spell(w.files) + fmt.Sprintf("file %q { content = %q }\n", edited, text)
				}
				w.write("main.tend", program("start"))
				w.daemon("main.tend")
				var tend rig.Samples
				for sample := range 4 * passSamples {
					text := fmt.Sprint("edit ", sample)
					tend.Reaction(w, w.path("main.tend"), program(text), edited, text)
					w.converged()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(tend.Percentile(50), "tend-ms")
			})
		}
	}
}

// BenchmarkAllDeleted holds the daemon still while its files go, so that it finds them all gone at once.
func BenchmarkAllDeleted(b *testing.B) {
	var first, restored, floor rig.Samples
	// Every first pass comes before any deletion, since ext4 is slow beside inodes that were just freed.
	var benches [passSamples]bench
	for i := range benches {
		benches[i] = newBench(b, benchFiles)
		unix.Sync()
		benches[i].timePass(&first, benches[i].command("apply", "main.tend"))
	}
	for _, w := range benches {
		w.check(w.floor("converge", w.floorFiles).Run())
		d := w.daemon("main.tend")
		w.check(d.Process.Signal(syscall.SIGSTOP))
		w.check(os.RemoveAll(w.files.Root))
		unix.Sync()
		restored.Time(func() {
			w.check(d.Process.Signal(syscall.SIGCONT))
			w.tend("status", "--wait", patience.String())
		})
		w.verify(w.files)
		w.check(d.end(syscall.SIGTERM))

		// The floor shows what the file system charges for inodes that were just freed.
		w.check(os.RemoveAll(w.floorFiles.Root))
		unix.Sync()
		w.timePass(&floor, w.floor("converge", w.floorFiles))
	}
	rig.ReportBeside(b, restored, floor)
	b.ReportMetric(restored.Percentile(50)/first.Percentile(50), "x-first")
}

// BenchmarkIdle lets daemons repair and reload, and then watches them for a whole resync.
func BenchmarkIdle(b *testing.B) {
	const settling, watched = 20 * time.Second, 10 * time.Minute
	pids := map[string]int{}
	for name, count := range map[string]int{"1k": 1_000, "10k": benchFiles, "100k": 10 * benchFiles, "10k-looped": benchFiles} {
		w := newBench(b, count)
		program := w.files.OneByOne()
		if strings.HasSuffix(name, "looped") {
			program = w.files.Components()
		}
		w.write("main.tend", program)
		pids[name] = w.daemon("main.tend").Process.Pid
		for sample := range 50 {
			w.repair(new(rig.Samples), w.files, sample)
		}
		w.write("main.tend", program+fmt.Sprintf("file %q { content = \"new\" }\n", w.path("tend/added")))
		w.awaitContent("tend/added", "new")
	}
	time.Sleep(settling)
	before := map[string]time.Duration{}
	for name, pid := range pids {
		before[name] = rig.ProcessorTime(b, pid)
	}
	time.Sleep(watched)
	b.ReportMetric(0, "ns/op")
	for name, pid := range pids {
		b.ReportMetric(100*(rig.ProcessorTime(b, pid)-before[name]).Seconds()/watched.Seconds(), name+"/cpu-%")
		b.ReportMetric(rig.MemoryMB(b, pid, "VmRSS"), name+"/resident-MB")
		b.ReportMetric(rig.MemoryMB(b, pid, "RssAnon"), name+"/private-MB")
	}
}
