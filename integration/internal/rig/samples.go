package rig

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// restBetween lets the last reaction's sync and second check end before the next sample.
const restBetween = 10 * time.Millisecond

// Samples are timings of one thing.
type Samples []time.Duration

// Time adds how long work takes.
func (s *Samples) Time(work func()) {
	began := time.Now()
	work()
	*s = append(*s, time.Since(began))
}

// Percentile is in milliseconds.
func (s Samples) Percentile(p int) float64 {
	return float64(slices.Sorted(slices.Values(s))[len(s)*p/100]) / float64(time.Millisecond)
}

// Reaction overwrites one file, and times how long another takes to be replaced by one that holds what it should.
func (s *Samples) Reaction(tb testing.TB, written, text, awaited, want string) {
	check := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	watcher, err := fsnotify.NewWatcher()
	check(err)
	defer watcher.Close()
	check(watcher.Add(filepath.Dir(awaited)))
	time.Sleep(restBetween)
	s.Time(func() {
		check(os.WriteFile(written, []byte(text), 0o644))
		for {
			select {
			case event := <-watcher.Events:
				if event.Name == awaited && event.Has(fsnotify.Create) && HasContent(awaited, want) == nil {
					return
				}
			case <-time.After(Patience):
				tb.Fatalf("%s did not come to hold %q", awaited, want)
			}
		}
	})
}

// ReportBeside reports tend's timings, and those of the least that any tool could cost.
func ReportBeside(b *testing.B, tend, floor Samples) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(tend.Percentile(50), "tend-ms")
	b.ReportMetric(floor.Percentile(50), "floor-ms")
	b.ReportMetric(tend.Percentile(50)/floor.Percentile(50), "x-floor")
	if len(tend) >= 100 {
		b.ReportMetric(tend.Percentile(99), "tend-p99-ms")
		b.ReportMetric(floor.Percentile(99), "floor-p99-ms")
	}
}
