// Package footprint keeps a process that mostly waits about as small as what it needs.
//
// Left alone, Go lets garbage grow to the size of the live heap, and keeps that
// memory for more of it. A daemon has its bursts of work hours apart.
package footprint

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"tend/internal/base/routine"
)

const (
	// The process is quiet once it has allocated less than quietBytes in quietTime.
	quietTime, quietBytes = time.Second, 256 << 10
	// Memory is given back once it has grown by leastGrowth, and by one part in growthShare.
	// So the collections that this takes stay in proportion to the work that was done.
	// For the trickle of garbage from a resync, they come about as often as the runtime's own, which they replace.
	leastGrowth, growthShare = 1 << 20, 10
	// Growth by one part in burstShare is worth a second collection, since what lies in a sync.Pool outlasts one.
	burstShare = 3
)

// Keeper gives memory back to the system when the process has gone quiet after real work.
// While there is nothing to give back, it has no timer.
type Keeper struct {
	measure func() usage
	release func(burst bool)
	stirred chan struct{}
	stop    chan struct{}
	running sync.WaitGroup
}

// usage is in bytes: what the runtime holds now, and all that it has ever allocated.
type usage struct{ held, allocated uint64 }

// Keep starts a Keeper, which must be closed.
func Keep() *Keeper {
	k := start(measure, func(burst bool) {
		if burst {
			runtime.GC()
		}
		debug.FreeOSMemory()
	})
	k.stirOnCollections()
	return k
}

func start(measure func() usage, release func(burst bool)) *Keeper {
	k := &Keeper{measure: measure, release: release, stirred: make(chan struct{}, 1), stop: make(chan struct{})}
	k.running.Go(k.run)
	return k
}

// Stir says that work has been done. It never blocks, and does nothing to a nil Keeper.
func (k *Keeper) Stir() {
	if k != nil {
		routine.Signal(k.stirred)
	}
}

// Close waits for the Keeper to end.
func (k *Keeper) Close() {
	close(k.stop)
	k.running.Wait()
}

// stirOnCollections catches the work that nobody tells of.
func (k *Keeper) stirOnCollections() {
	if !routine.IsClosed(k.stop) {
		k.Stir()
		AfterCollection(k.stirOnCollections)
	}
}

// AfterCollection has call made once, after the next collection of garbage.
func AfterCollection(call func()) {
	// The canary has a pointer so that it is not packed with other small objects.
	runtime.AddCleanup(new(*int), func(call func()) { call() }, call)
}

func (k *Keeper) run() {
	// least is the least that was held since memory was last given back.
	var least uint64
	for {
		select {
		case <-k.stop:
			return
		case <-k.stirred:
		}
		// It waits before it looks, so a stream of repairs pays for one look in each quietTime.
		for k.pause() {
			now := k.measure()
			if least = min(least, now.held); now.held-least < max(leastGrowth, least/growthShare) {
				break
			}
			if k.pause() && k.measure().allocated-now.allocated < quietBytes {
				k.release(now.held-least > least/burstShare)
				least = k.measure().held
				break
			}
		}
	}
}

// pause reports whether the Keeper goes on.
func (k *Keeper) pause() bool {
	select {
	case <-k.stop:
		return false
	case <-time.After(quietTime):
		return true
	}
}

func measure() usage {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples)
	return usage{held: samples[0].Value.Uint64() - samples[1].Value.Uint64(), allocated: samples[2].Value.Uint64()}
}
