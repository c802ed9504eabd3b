package daemon

import (
	"context"
	"slices"
)

// part is something that lasts as long as the daemon.
type part func(context.Context) (stop func(), err error)

// startParts starts them in order. stop ends those that have started, the last first.
func startParts(ctx context.Context, parts ...part) (stop func(), err error) {
	var stops []func()
	stop = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
	for _, start := range parts {
		stopPart, err := start(ctx)
		if err != nil {
			stop()
			return nil, err
		}
		stops = append(stops, stopPart)
	}
	return stop, nil
}
