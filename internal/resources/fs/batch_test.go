package fs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"tend/internal/conformance"
	"tend/internal/resources/internal/safefile"
	"tend/internal/testkit/testns"
	"tend/resource"
)

var payload = strings.Repeat("x", 100)

func manyFiles(h host, count, perFolder int) (batch []*conformance.Resource) {
	first := h.declare("file", "first", nil)
	for i := range count {
		r := first.Sibling(h.path(fmt.Sprintf("%d/%d", i/perFolder, i)), fields{"content": payload, "mode": "0644"})
		batch = append(batch, r)
	}
	return batch
}

func TestALargeBatchStaysWithinTheDescriptorLimit(t *testing.T) {
	if !testns.Process(t) {
		return
	}
	h := newHost(t)
	h.must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 300, Max: 300}))
	h.write("0/0", "old", 0o600)
	batch := append(manyFiles(h, 320, 1), h.declare("dir", "d", nil), h.declare("symlink", "l", fields{"target": "d"}))
	before, _ := filepath.Glob("/proc/self/fd/*")
	for _, outcome := range conformance.ConvergeAll(batch...) {
		h.must(outcome.Err)
	}
	after, _ := filepath.Glob("/proc/self/fd/*")
	same(t, len(after), len(before))
	same(t, strings.Count(h.all(), `644 "`+payload), 320)
	same(t, strings.Contains(h.all(), ".tmp"), false)
}

func TestOneFailureDoesNotStopItsBatch(t *testing.T) {
	h := newHost(t)
	var steps []resource.Step
	for _, r := range manyFiles(h, 3, 3) {
		plan, err := r.Check()
		h.must(err)
		steps = append(steps, plan.Step)
	}
	h.write("0/1/in-the-way", "", 0o644)
	errs := steps[0].ApplyAll(t.Context(), steps)
	same(t, errors.Join(errs[0], errs[2]), nil)
	same(t, errors.Is(errs[1], resource.ErrUntouched), true)
	same(t, strings.Count(h.all(), payload), 2)
}

func TestRivalsNeverExposeAPartialFile(t *testing.T) {
	h := newHost(t)
	const size = 200 << 10
	h.write("f", strings.Repeat("a", size), 0o644)
	var rivals sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		r := h.declare("file", "f", fields{"content": strings.Repeat(letter, size)})
		rivals.Go(func() {
			for range 30 {
				if plan, err := r.Check(); err == nil && plan.Step != nil {
					same(t, safefile.Alone(plan).Apply(t.Context()), nil)
				}
				content, _ := os.ReadFile(h.path("f"))
				if len(content) != size || strings.Count(string(content), string(content[:1])) != size {
					t.Errorf("read a partial file of %d bytes", len(content))
				}
			}
		})
	}
	rivals.Wait()
	same(t, strings.Contains(h.all(), ".tmp"), false)
}

func TestACheckWithoutChangesAllocatesLittle(t *testing.T) {
	r := manyFiles(newHost(t), 1, 1)[0]
	r.MustConverge()
	spec, ctx := r.Spec(), t.Context()
	if count := testing.AllocsPerRun(20, func() { _, _ = spec.Check(ctx, &r.Env) }); count > 12 {
		t.Errorf("a check makes %v allocations", count)
	}
}

// The benchmarks each run beside their floor: a bare loop that does the same work.

func BenchmarkNoChange(b *testing.B) {
	h := newHost(b)
	batch := manyFiles(h, 10_000, 100)
	conformance.ConvergeAll(batch...)
	specs := make([]resource.Spec, len(batch))
	for i, r := range batch {
		specs[i], r.Env.First = r.Spec(), true
	}
	b.Run("tend", func(b *testing.B) {
		for b.Loop() {
			for i, spec := range specs {
				if _, err := spec.Check(b.Context(), &batch[i].Env); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
	b.Run("floor", func(b *testing.B) {
		for b.Loop() {
			for _, r := range batch {
				if _, err := os.ReadFile(r.Env.ID.Name); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}

func BenchmarkRepair(b *testing.B) {
	for _, who := range []string{"tend", "floor"} {
		b.Run(who, func(b *testing.B) {
			h := newHost(b)
			r := manyFiles(h, 1, 1)[0]
			r.MustConverge()
			for b.Loop() {
				b.StopTimer()
				h.write("0/0", "drift", 0o644)
				b.StartTimer()
				if who == "tend" {
					r.MustConverge()
					continue
				}
				h.must(os.WriteFile(h.path("0/temp"), []byte(payload), 0o644))
				h.flush("0/temp", unix.Fsync)
				h.must(os.Rename(h.path("0/temp"), h.path("0/0")))
				h.flush("0", unix.Fsync)
			}
		})
	}
}

func BenchmarkFirstConverge(b *testing.B) {
	for _, who := range []string{"tend", "floor"} {
		b.Run(who, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				h := newHost(b)
				batch := manyFiles(h, 1000, 100)
				h.flush("", unix.Syncfs)
				b.StartTimer()
				if who == "tend" {
					h.must(conformance.ConvergeAll(batch...)[0].Err)
					continue
				}
				for _, r := range batch {
					h.must(os.MkdirAll(filepath.Dir(r.Env.ID.Name), 0o755))
					h.must(os.WriteFile(r.Env.ID.Name, []byte(payload), 0o644))
				}
				h.flush("", unix.Syncfs)
			}
		})
	}
}

func (h host) flush(name string, call func(int) error) {
	file, err := os.Open(h.path(name))
	h.must(err)
	h.must(errors.Join(call(int(file.Fd())), file.Close()))
}
