package footprint

import (
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// process stands in for the runtime. Giving memory back leaves what is live.
type process struct {
	mu sync.Mutex
	usage
	live            uint64
	looks, releases int
}

func (p *process) keep(t *testing.T) *Keeper {
	k := start(func() usage {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.looks++
		return p.usage
	}, func(bool) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.releases, p.held = p.releases+1, p.live
	})
	t.Cleanup(k.Close)
	return k
}

// work makes garbage, lets time pass, and gives the counts of that time.
func (p *process) work(k *Keeper, bytes uint64, rest time.Duration) (looks, releases int) {
	p.mu.Lock()
	p.held, p.allocated, p.looks, p.releases = p.held+bytes, p.allocated+bytes, 0, 0
	p.mu.Unlock()
	k.Stir()
	time.Sleep(rest)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.looks, p.releases
}

func TestMemoryGoesBackOnlyWhenQuietAfterRealWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &process{live: 50 << 20, usage: usage{held: 50 << 20}}
		k := p.keep(t)
		for range 3 {
			for range 100 {
				if _, releases := p.work(k, 1<<20, quietTime/3); releases != 0 {
					t.Fatal("memory went back in the midst of work")
				}
			}
			if _, releases := p.work(k, 0, time.Hour); releases != 1 {
				t.Fatalf("after the work, memory went back %d times", releases)
			}
			if looks, releases := p.work(k, 3<<20, time.Hour); looks != 1 || releases != 0 {
				t.Fatalf("a little work, and an hour's rest, took %d looks and %d releases", looks, releases)
			}
		}
	})
}

func TestGarbageThatNobodyToldOfGoesBack(t *testing.T) {
	const size = 64 << 20
	// Neither the collector nor its scavenger may do the Keeper's work.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	garbage := make([]byte, size)
	k := Keep()
	defer k.Close()
	if held := measure().held; held < size {
		t.Fatalf("only %d bytes are held", held)
	}
	runtime.KeepAlive(garbage)
	for deadline := time.Now().Add(time.Minute); measure().held > size/2; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d bytes are still held", measure().held)
		}
	}
}
