// Package routine has the small moves that goroutines everywhere make.
package routine

import (
	"context"
	"sync"
	"time"
)

// Start runs each work in a goroutine of its own. stop ends their context, and waits for them.
func Start(ctx context.Context, works ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, work := range works {
		running.Go(func() { work(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// Signal never blocks, so signals that have not been taken yet merge.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

// Doze waits for a while, or until it hears from early. It reports whether ctx goes on.
func Doze(ctx context.Context, length time.Duration, early <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-early:
	case <-time.After(length):
	}
	return ctx.Err() == nil
}

// IsClosed is for a channel on which nothing is ever sent.
func IsClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
