package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstCollection is the heap size at which garbage is first collected.
const firstCollection = 96 << 20

// delayFirstCollection spares a start the collections that would find nearly
// all the heap in use, and cost a fifth of its time. The first one restores the usual pace.
func delayFirstCollection() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(firstCollection)
	// The canary has a pointer so that it is not packed with other small objects.
	runtime.AddCleanup(new(*int), func(struct{}) {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	}, struct{}{})
}
