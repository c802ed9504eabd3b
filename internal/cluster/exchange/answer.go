package exchange

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"tend/internal/base/routine"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// Attend is a node's end. It offers a voter one line after another, and returns once one has gone unused and all answers have ended.
func Attend(ctx context.Context, conn grpc.ClientConnInterface, timing store.Timing, answer fleet.Answerer) {
	var answering sync.WaitGroup
	defer answering.Wait()
	for {
		ctx, hangUp := context.WithCancel(ctx)
		// A voter that is frozen closes nothing.
		unused := time.AfterFunc(2*idleLimit, hangUp)
		var question wrapperspb.BytesValue
		line, err := desk.OpenLine(ctx, conn)
		if err == nil {
			err = line.RecvMsg(&question)
		}
		if unused.Stop(); err != nil {
			hangUp()
			return
		}
		answering.Go(func() {
			var helpers sync.WaitGroup
			defer helpers.Wait()
			out := &sender{line: line}
			helpers.Go(func() { out.pulse(ctx, timing.Probe()) })
			helpers.Go(func() {
				// The voter sends nothing more, so this returns when the line ends.
				_ = line.RecvMsg(new(wrapperspb.BytesValue))
				hangUp()
			})
			answer(ctx, question.Value, out)
			out.close()
		})
	}
}

// sender takes turns at a line, as gRPC requires.
type sender struct {
	mu     sync.Mutex
	line   grpc.ClientStream
	closed bool
}

func (s *sender) Write(text []byte) (int, error) {
	for piece := range slices.Chunk(text, pieceSize) {
		if err := s.send(piece); err != nil {
			return 0, err
		}
	}
	return len(text), nil
}

func (s *sender) send(piece []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	return s.line.SendMsg(wrapperspb.Bytes(piece))
}

func (s *sender) pulse(ctx context.Context, every time.Duration) {
	for routine.Sleep(ctx, every) {
		// A line that has failed ends ctx.
		_ = s.send(nil)
	}
}

func (s *sender) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	// It never fails.
	_ = s.line.CloseSend()
}
