package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tend/internal/catalog"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/report"
	"tend/internal/plugin"
)

const (
	// busyInterval is how often a source that is still being written is tried again.
	busyInterval     = 20 * time.Millisecond
	progressInterval = 250 * time.Millisecond
)

// ErrInterrupted says that a pass was stopped before its end. The report shows how far it came.
var ErrInterrupted = errors.New("interrupted")

// compile waits for sources that are still being written. Its error is a diag.List.
func compile(ctx context.Context, runtime *lang.Runtime, path string) (*lang.Program, error) {
	for {
		compiled, faults := runtime.Compile(path)
		switch {
		case compiled.Busy():
		case len(faults) > 0:
			return nil, faults.Sorted()
		default:
			return compiled, nil
		}
		select {
		case <-ctx.Done():
			return nil, ErrInterrupted
		case <-time.After(busyInterval):
		}
	}
}

// Check finds every fault that needs no live input. They come as a diag.List.
func Check(ctx context.Context, options Options) error {
	options.ReadOnly = true
	compiled, err := compile(ctx, lang.New(options.Config), options.Path)
	if err != nil {
		return err
	}
	faults := StaticFaults(ctx, compiled)
	if len(faults) == 0 {
		// Vetting comes second, since evaluation explains a fault better where it reaches one.
		faults = compiled.Vet(ctx)
	}
	if len(faults) > 0 {
		return faults
	}
	return ctx.Err()
}

// Survey evaluates a program against this host as it is, and runs no resource.
func Survey(ctx context.Context, options Options) (*catalog.Catalog, error) {
	options.ReadOnly = true
	compiled, err := compile(ctx, lang.New(options.Config), options.Path)
	if err != nil {
		return nil, err
	}
	node, err := options.startNode(ctx)
	if err != nil {
		return nil, err
	}
	defer node.Close()
	seen := newObservations()
	seen.detached = true
	p, _ := options.evaluate(ctx, compiled, nil, seen, func() {})
	defer p.close()
	// A graph with a cycle cut out of it would mislead, so live errors count too.
	if faults := p.faults(isError); len(faults) > 0 {
		return nil, faults
	}
	return p.catalog, ctx.Err()
}

// Pass says how to go over the host once.
type Pass struct {
	DryRun bool
	// OnProgress is called a few times a second.
	OnProgress func(engine.Progress)
	// Inspect, if set, is called at the end of a pass that was not interrupted.
	Inspect func(*catalog.Catalog, *lang.Program, report.Report)
}

// Once converges the host, or with DryRun shows what that would change.
func Once(ctx context.Context, options Options, pass Pass) (_ report.Report, err error) {
	options.ReadOnly, options.Plugins = pass.DryRun, plugin.NewHost(options.Log)
	defer options.Plugins.Close()
	compiled, err := compile(ctx, lang.New(options.Config), options.Path)
	if err != nil {
		return report.Report{}, err
	}
	store, err := options.openStore()
	if err != nil {
		return report.Report{}, err
	}
	defer func() {
		if closeErr := store.Close(); closeErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot save state: %w", closeErr))
		}
	}()
	node, err := options.startNode(ctx)
	if err != nil {
		return report.Report{}, err
	}
	defer func() { err = errors.Join(err, node.Close()) }()

	s := newSession(&options)
	s.recallPauses(ctx, node)
	config := options.engineConfig(store)
	defer s.recordPass(&config)()
	if err := s.start(ctx, compiled, config); err != nil {
		return report.Report{}, err
	}
	defer s.running.Load().close()
	err = s.finish(ctx, pass.OnProgress)
	s.engine.Stop()
	r := s.report()
	if err == nil && pass.Inspect != nil {
		pass.Inspect(s.running.Load().catalog, compiled, r)
	}
	return r, err
}

// start evaluates the first program, and if nothing rejects it, starts an engine on it.
func (s *session) start(ctx context.Context, compiled *lang.Program, config engine.Config) error {
	p, delta := s.evaluate(ctx, compiled, nil, s.seen, s.inputChanged)
	faults := p.rejections(ctx, nil)
	switch {
	case ctx.Err() != nil:
		p.close()
		return ErrInterrupted
	case len(faults) > 0:
		p.close()
		return faults
	}
	s.startEngine(config)
	s.adopt(p, engine.Update{Delta: delta})
	return nil
}

// finish feeds the engine until it has nothing left to do.
func (s *session) finish(ctx context.Context, onProgress func(engine.Progress)) error {
	progress := time.NewTicker(progressInterval)
	defer progress.Stop()
	relisted := s.ReadOnly
	for {
		select {
		case <-ctx.Done():
			return ErrInterrupted
		case <-s.wake:
			s.react(ctx)
		case <-progress.C:
			onProgress(s.engine.Progress())
		case <-s.engine.When(engine.Finished):
			switch {
			case s.hasMail():
			case relisted:
				return nil
			default:
				// Nothing is watched, and resources may have filled a folder since the program listed it.
				relisted = true
				s.running.Load().evaluation.RecheckListings()
				s.react(ctx)
			}
		}
	}
}
