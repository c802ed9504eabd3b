package logging

import (
	"fmt"
	"io"
	"sync"
	"time"

	"tend/internal/base/routine"
)

const (
	bufferLimit = 32 << 20
	// closeLimit keeps a reader that has stopped from stopping tend's exit too.
	closeLimit = 5 * time.Second
)

// Buffer is a writer that never blocks, so that a stalled reader of the log cannot stall a repair.
// Past its limit it drops writes, and says how many.
type Buffer struct {
	out io.Writer

	mu      sync.Mutex
	pending []byte
	dropped int
	// noteDropped gives the line that tells of dropped ones.
	noteDropped func(count int) []byte

	wake, stop, stopped chan struct{}
}

// NewBuffer starts passing writes on to out.
func NewBuffer(out io.Writer) *Buffer {
	b := &Buffer{out: out, wake: make(chan struct{}, 1), stop: make(chan struct{}), stopped: make(chan struct{})}
	b.noteDropped = func(count int) []byte {
		return fmt.Appendf(nil, "%d log lines were dropped, since nothing was reading them\n", count)
	}
	go b.pump()
	return b
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	if len(b.pending)+len(data) > bufferLimit {
		b.dropped++
	} else {
		b.pending = append(b.pending, data...)
	}
	b.mu.Unlock()
	routine.Signal(b.wake)
	return len(data), nil
}

// Close passes on what is left.
func (b *Buffer) Close() {
	close(b.stop)
	select {
	case <-b.stopped:
	case <-time.After(closeLimit):
	}
}

func (b *Buffer) pump() {
	defer close(b.stopped)
	for {
		select {
		case <-b.wake:
			b.flush()
		case <-b.stop:
			b.flush()
			return
		}
	}
}

func (b *Buffer) flush() {
	b.mu.Lock()
	data, dropped, noteDropped := b.pending, b.dropped, b.noteDropped
	b.pending, b.dropped = nil, 0
	b.mu.Unlock()
	if dropped > 0 {
		data = append(data, noteDropped(dropped)...)
	}
	if len(data) > 0 {
		// A log that cannot be written has nowhere to say so.
		_, _ = b.out.Write(data)
	}
}
