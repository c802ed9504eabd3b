package integration

import (
	"bufio"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tend/integration/internal/rig"
	"tend/integration/internal/workload"
)

// Each benchmark takes turns between tend and the floor, so that both see the same machine.
const (
	benchFiles    = 10_000
	passSamples   = 5
	repairSamples = 300
)

// bench is a node with the same work laid out for tend and for the floor.
type bench struct {
	node
	files, floorFiles workload.Files
}

func newBench(b *testing.B, count int) bench {
	n := newNode(b)
	w := bench{n, workload.Files{Root: n.path("tend"), Count: count}, workload.Files{Root: n.path("bare"), Count: count}}
	w.write("main.tend", w.files.OneByOne())
	if output, err := exec.Command("go", "build", "-o", w.path("floor"), "tend/integration/internal/floor").CombinedOutput(); err != nil {
		b.Fatalf("building the floor: %v\n%s", err, output)
	}
	return w
}

func (w bench) floor(verb string) *exec.Cmd {
	return exec.Command(w.path("floor"), verb, w.floorFiles.Root, strconv.Itoa(w.floorFiles.Count))
}

func (w bench) startFloor() {
	command := w.floor("repair")
	output, err := command.StdoutPipe()
	w.check(err)
	w.check(command.Start())
	w.Cleanup(func() {
		w.check(command.Process.Kill())
		_ = command.Wait()
	})
	_, err = bufio.NewReader(output).ReadString('\n')
	w.check(err)
}

func (w bench) verify(files workload.Files) {
	for i := range files.Count {
		w.check(hasContent(files.Path(i), files.Content(i)))
	}
}

func (w bench) repair(s *rig.Samples, files workload.Files, sample int) {
	i := sample * 7919 % files.Count
	s.Reaction(w, files.Path(i), "drift", files.Path(i), files.Content(i))
}

func BenchmarkFirstConverge(b *testing.B) {
	w := newBench(b, benchFiles)
	var tend, floor rig.Samples
	for sample := range passSamples {
		// Fresh folders, since ext4 is slow to reuse inodes that were just freed.
		w.files.Root, w.floorFiles.Root = w.path(fmt.Sprint("tend", sample)), w.path(fmt.Sprint("bare", sample))
		w.write("main.tend", w.files.OneByOne())
		unix.Sync()
		floor.Time(func() { w.check(w.floor("converge").Run()) })
		tend.Time(func() { w.tend("apply", "main.tend") })
		w.verify(w.files)
		w.verify(w.floorFiles)
	}
	rig.ReportBeside(b, tend, floor)
}

func BenchmarkNoChange(b *testing.B) {
	w := newBench(b, benchFiles)
	w.tend("apply", "main.tend")
	w.check(w.floor("converge").Run())
	w.verify(w.files)
	var tend, floor rig.Samples
	for range passSamples {
		floor.Time(func() { w.check(w.floor("converge").Run()) })
		tend.Time(func() { w.tend("apply", "main.tend", "--detailed-exitcode") })
	}
	rig.ReportBeside(b, tend, floor)
}

func BenchmarkRepair(b *testing.B) {
	for _, count := range []int{1_000, benchFiles} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newBench(b, count)
			d := w.daemon("main.tend")
			w.startFloor()
			var tend, floor rig.Samples
			for sample := range repairSamples {
				w.repair(&floor, w.floorFiles, sample)
				w.repair(&tend, w.files, sample)
			}
			rig.ReportBeside(b, tend, floor)
			use := usageOf(w.node, d)
			b.ReportMetric(float64(use.goroutines), "goroutines")
			b.ReportMetric(float64(use.descriptors), "descriptors")
			b.ReportMetric(use.residentMB, "resident-MB")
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
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newBench(b, count)
			w.daemon("main.tend")
			var tend rig.Samples
			for sample := range 2 * passSamples {
				text := fmt.Sprint("edit ", sample)
				program := strings.Replace(w.files.OneByOne(), strconv.Quote(w.files.Content(0)), strconv.Quote(text), 1)
				tend.Reaction(w, w.path("main.tend"), program, w.files.Path(0), text)
				w.converged()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(tend.Percentile(50), "tend-ms")
		})
	}
}

// BenchmarkGrowth times a no-change apply of loops and components at two sizes.
func BenchmarkGrowth(b *testing.B) {
	var times [2]rig.Samples
	for i, count := range []int{benchFiles, 10 * benchFiles} {
		w := newBench(b, count)
		w.write("main.tend", w.files.Components())
		w.tend("apply", "main.tend")
		w.verify(w.files)
		for range passSamples {
			times[i].Time(func() { w.tend("apply", "main.tend", "--detailed-exitcode") })
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[0].Percentile(50), "10k-ms")
	b.ReportMetric(times[1].Percentile(50), "100k-ms")
	b.ReportMetric(times[1].Percentile(50)/times[0].Percentile(50), "x-growth")
}
