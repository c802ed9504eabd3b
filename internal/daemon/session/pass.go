package session

import (
	"context"
	"time"

	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/report"
)

const progressInterval = 250 * time.Millisecond

// Start evaluates the first program, and if nothing rejects it, starts an engine on it.
func (s *Session) Start(ctx context.Context, compiled *lang.Program, config engine.Config) error {
	p, delta := program.Evaluate(ctx, compiled, s.Setting(nil))
	faults := p.Rejections(ctx, nil)
	switch {
	case ctx.Err() != nil:
		p.Close()
		return program.ErrInterrupted
	case len(faults) > 0:
		p.Close()
		return faults
	}
	s.StartEngine(config)
	s.Adopt(p, engine.Update{Delta: delta})
	return nil
}

// Finish feeds the engine until it has nothing left to do.
func (s *Session) Finish(ctx context.Context, onProgress func(engine.Progress)) error {
	progress := time.NewTicker(progressInterval)
	defer progress.Stop()
	relisted := s.config.ReadOnly
	for {
		select {
		case <-ctx.Done():
			return program.ErrInterrupted
		case <-s.wake:
			s.React(ctx)
		case <-progress.C:
			onProgress(s.Engine.Progress())
		case <-s.Engine.When(engine.Finished):
			switch {
			case s.HasMail():
			case relisted:
				return nil
			default:
				// Nothing is watched, and resources may have filled a folder since the program listed it.
				relisted = true
				s.Running().Evaluation.RecheckListings()
				s.React(ctx)
			}
		}
	}
}

// Rehearse has a new engine go over p once, and gives its report. It leaves p open, and whole.
func (s *Session) Rehearse(ctx context.Context, p *program.Program, config engine.Config, update engine.Update) (report.Report, error) {
	s.StartEngine(config)
	defer s.Engine.Stop()
	s.running.Store(p)
	s.Send(update)
	if err := s.Finish(ctx, func(engine.Progress) {}); err != nil {
		return report.Report{}, err
	}
	return s.Engine.Snapshot(), nil
}
