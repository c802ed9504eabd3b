package program

import (
	"context"
	"errors"
	"time"

	"tend/internal/base/routine"
	"tend/internal/lang"
)

// BusyInterval is how often a source that is still being written is tried again.
const BusyInterval = 20 * time.Millisecond

// ErrInterrupted says that a pass was stopped before its end. The report shows how far it came.
var ErrInterrupted = errors.New("interrupted")

// Compile waits for sources that are still being written. Its error is a diag.List.
func Compile(ctx context.Context, runtime *lang.Runtime, path string) (*lang.Program, error) {
	for {
		compiled, faults := runtime.Compile(path)
		switch {
		case compiled.Busy():
		case len(faults) > 0:
			return nil, faults.Sorted()
		default:
			return compiled, nil
		}
		if !routine.Sleep(ctx, BusyInterval) {
			return nil, ErrInterrupted
		}
	}
}
