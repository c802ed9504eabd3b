package cli

import (
	"os"
	"runtime/debug"

	"tend/internal/host/footprint"
)

// firstCollection is about the size at which garbage is first collected. A pass over 10,000 resources stays below it.
const firstCollection = 128 << 20

// passPercent is the pace of a command that ends after one pass. Nearly all that such a command
// keeps it keeps to the end, and at the usual pace a large program spends a fifth of its time marking that.
const passPercent = 200

// delayFirstCollection spares a start the collections that would find nearly
// all the heap in use, and cost a fifth of its time. The first one sets the pace for the rest.
func delayFirstCollection(args []string) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	percent, limit := debug.SetGCPercent(-1), debug.SetMemoryLimit(firstCollection)
	if len(args) > 0 && (args[0] == "apply" || args[0] == "plan" || args[0] == "check") {
		percent = passPercent
	}
	footprint.AfterCollection(func() {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	})
}
