package inputs

import (
	"context"

	"tend/internal/lang/builtin"
)

// job is one load of a slow source, beside the evaluation.
type job struct {
	cancel context.CancelFunc
	result chan builtin.Reading
	// events is how many the input had had when it began.
	events uint64
}

// readAside starts a job, or takes the reading of one that has finished. Until then the input keeps its value.
func (s *Set) readAside(ctx context.Context, in *input) (reading builtin.Reading, finished bool) {
	events := in.events.Load()
	if in.job == nil {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		started := &job{cancel, make(chan builtin.Reading, 1), events}
		in.job = started
		go func() {
			defer cancel()
			started.result <- s.read(ctx, in.Source)
			s.notice(in, false)
		}()
		return reading, false
	}
	select {
	case reading = <-in.job.result:
	default:
		return reading, false
	}
	if in.job.events != events {
		s.notice(in, false)
	}
	in.heard, in.job = in.job.events, nil
	return reading, true
}
