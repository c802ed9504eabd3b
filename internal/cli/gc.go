package cli

import (
	"os"
	"runtime/debug"

	"tend/internal/footprint"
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
	footprint.AfterCollection(func() {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	})
}
