package daemon

import (
	"context"
	"errors"
	"fmt"

	"tend/internal/catalog"
	"tend/internal/daemon/chronicle"
	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/report"
	"tend/internal/plugin"
)

// Survey evaluates a program against this host as it is, and runs no resource.
func Survey(ctx context.Context, options Options) (*catalog.Catalog, error) {
	options.ReadOnly = true
	compiled, err := program.Compile(ctx, lang.New(options.Config), options.Path)
	if err != nil {
		return nil, err
	}
	node, err := options.startNode(ctx)
	if err != nil {
		return nil, err
	}
	defer node.Close()
	seen := program.NewObservations(program.Mode{Detached: true})
	p, _ := program.Evaluate(ctx, compiled, program.Setting{Fleet: options.Fleet, Patient: true, Seen: seen, Wake: func() {}})
	defer p.Close()
	// A graph with a cycle cut out of it would mislead, so live errors count too.
	if faults := p.Errors(); len(faults) > 0 {
		return nil, faults
	}
	return p.Catalog, ctx.Err()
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
	compiled, err := program.Compile(ctx, lang.New(options.Config), options.Path)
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

	s, config := session.New(options.sessionConfig()), options.engineConfig(store)
	if config.Pauses = options.homeOfPauses(node).Recall(ctx); !pass.DryRun {
		defer chronicle.RecordPass(options.historyConfig(), s, &config)()
	}
	if err := s.Start(ctx, compiled, config); err != nil {
		return report.Report{}, err
	}
	defer s.Running().Close()
	err = s.Finish(ctx, pass.OnProgress)
	s.Engine.Stop()
	r := s.Report()
	if pass.DryRun && r.Summary.Differences() > 0 {
		r.Converged = false // The engine has no more to do, but an apply would.
	}
	if err == nil && pass.Inspect != nil {
		pass.Inspect(s.Running().Catalog, compiled, r)
	}
	return r, err
}
