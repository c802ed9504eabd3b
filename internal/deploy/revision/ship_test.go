package revision

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"tend/internal/model/fleet"
	"tend/internal/testkit/clustertest"
)

// BenchmarkShip takes 100 MB that do not compress, in 10,000 files, from a folder to a client's cache.
// It reports the longest that a small write to the cluster waited during the put.
func BenchmarkShip(b *testing.B) {
	node := clustertest.Found(b)
	voter, client := node.Store(), clustertest.Join(b, node, "web", nil).Store()
	tree, content := files{"main.tend": ""}, noise(1, 100_000_000)
	for i := range 10_000 {
		tree[fmt.Sprintf("%d/%d", i/100, i)] = "." + content[i*10_000+1:(i+1)*10_000]
	}
	dir := tree.write(b)
	var slowest time.Duration
	phases := map[string]time.Duration{}
	timed := func(name string, do func()) {
		start := time.Now()
		do()
		phases[name] += time.Since(start)
	}
	for b.Loop() {
		var r *Revision
		timed("pack", func() { r = pack(b, dir) })
		var putting sync.WaitGroup
		done := make(chan error, 1)
		putting.Go(func() { timed("put", func() { done <- NewShelf(voter).Put(b.Context(), r) }) })
		for ; len(done) == 0; time.Sleep(10 * time.Millisecond) {
			start := time.Now()
			_, err := voter.Commit(b.Context(), nil, fleet.Write{Key: fleet.Public + "beat", Value: []byte("1")})
			must(b, err)
			slowest = max(slowest, time.Since(start))
		}
		putting.Wait()
		must(b, <-done)
		cache := &Cache{Dir: b.TempDir()}
		for _, name := range []string{"fetch", "verify"} {
			timed(name, func() {
				_, err := cache.Get(b.Context(), NewShelf(client), r.ID())
				must(b, err)
			})
		}
		must(b, impatient(voter).Prune(b.Context(), nil))
	}
	for name, total := range phases {
		b.ReportMetric(total.Seconds()/float64(b.N), name+"-s")
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-write-ms")
}
