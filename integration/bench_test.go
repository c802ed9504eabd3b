package integration

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"

	"tend/integration/internal/workload"
)

// Each benchmark takes turns between tend and the floor, so that both see the same machine.
const (
	benchFiles    = 10_000
	passSamples   = 5
	repairSamples = 300
	// restBetween lets the last repair's sync and second check end before the next sample.
	restBetween = 10 * time.Millisecond
)

type samples []time.Duration

func (s *samples) time(work func()) {
	began := time.Now()
	work()
	*s = append(*s, time.Since(began))
}

func (s samples) percentile(p int) float64 {
	return float64(slices.Sorted(slices.Values(s))[len(s)*p/100]) / float64(time.Millisecond)
}

func reportBeside(b *testing.B, tend, floor samples) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tend.percentile(50), "tend-ms")
	b.ReportMetric(floor.percentile(50), "floor-ms")
	b.ReportMetric(tend.percentile(50)/floor.percentile(50), "x-floor")
	if len(tend) >= 100 {
		b.ReportMetric(tend.percentile(99), "tend-p99-ms")
		b.ReportMetric(floor.percentile(99), "floor-p99-ms")
	}
}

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

// reaction overwrites one file, and times how long another takes to hold what it should.
func (w bench) reaction(s *samples, written, text, awaited, want string) {
	watcher, err := fsnotify.NewWatcher()
	w.check(err)
	defer watcher.Close()
	w.check(watcher.Add(filepath.Dir(awaited)))
	time.Sleep(restBetween)
	s.time(func() {
		w.check(os.WriteFile(written, []byte(text), workload.Mode))
		for {
			select {
			case event := <-watcher.Events:
				if event.Name == awaited && event.Has(fsnotify.Create) && hasContent(awaited, want) == nil {
					return
				}
			case <-time.After(patience):
				w.Fatalf("%s was not repaired", awaited)
			}
		}
	})
}

func (w bench) repair(s *samples, files workload.Files, sample int) {
	i := sample * 7919 % files.Count
	w.reaction(s, files.Path(i), "drift", files.Path(i), files.Content(i))
}

func BenchmarkFirstConverge(b *testing.B) {
	w := newBench(b, benchFiles)
	var tend, floor samples
	for sample := range passSamples {
		// Fresh folders, since ext4 is slow to reuse inodes that were just freed.
		w.files.Root, w.floorFiles.Root = w.path(fmt.Sprint("tend", sample)), w.path(fmt.Sprint("bare", sample))
		w.write("main.tend", w.files.OneByOne())
		unix.Sync()
		floor.time(func() { w.check(w.floor("converge").Run()) })
		tend.time(func() { w.tend("apply", "main.tend") })
		w.verify(w.files)
		w.verify(w.floorFiles)
	}
	reportBeside(b, tend, floor)
}

func BenchmarkNoChange(b *testing.B) {
	w := newBench(b, benchFiles)
	w.tend("apply", "main.tend")
	w.check(w.floor("converge").Run())
	w.verify(w.files)
	var tend, floor samples
	for range passSamples {
		floor.time(func() { w.check(w.floor("converge").Run()) })
		tend.time(func() { w.tend("apply", "main.tend", "--detailed-exitcode") })
	}
	reportBeside(b, tend, floor)
}

func BenchmarkRepair(b *testing.B) {
	for _, count := range []int{1_000, benchFiles} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newBench(b, count)
			d := w.daemon("main.tend")
			w.startFloor()
			var tend, floor samples
			for sample := range repairSamples {
				w.repair(&floor, w.floorFiles, sample)
				w.repair(&tend, w.files, sample)
			}
			reportBeside(b, tend, floor)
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
	var tend, floor samples
	for sample := range repairSamples {
		w.repair(&floor, w.floorFiles, sample)
		w.reaction(&tend, input, strconv.Itoa(sample), follower, strconv.Itoa(sample))
	}
	reportBeside(b, tend, floor)
}

func BenchmarkSavedEdit(b *testing.B) {
	for _, count := range []int{1_000, benchFiles} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			w := newBench(b, count)
			w.daemon("main.tend")
			var tend samples
			for sample := range 2 * passSamples {
				text := fmt.Sprint("edit ", sample)
				program := strings.Replace(w.files.OneByOne(), strconv.Quote(w.files.Content(0)), strconv.Quote(text), 1)
				w.reaction(&tend, w.path("main.tend"), program, w.files.Path(0), text)
				w.converged()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(tend.percentile(50), "tend-ms")
		})
	}
}

// BenchmarkGrowth times a no-change apply of loops and components at two sizes.
func BenchmarkGrowth(b *testing.B) {
	var times [2]samples
	for i, count := range []int{benchFiles, 10 * benchFiles} {
		w := newBench(b, count)
		w.write("main.tend", w.files.Components())
		w.tend("apply", "main.tend")
		w.verify(w.files)
		for range passSamples {
			times[i].time(func() { w.tend("apply", "main.tend", "--detailed-exitcode") })
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[0].percentile(50), "10k-ms")
	b.ReportMetric(times[1].percentile(50), "100k-ms")
	b.ReportMetric(times[1].percentile(50)/times[0].percentile(50), "x-growth")
}
