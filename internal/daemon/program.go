package daemon

import (
	"context"
	"sync"

	"tend/internal/catalog"
	"tend/internal/catalog/collect"
	"tend/internal/lang"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// program is one version of the source, being evaluated.
type program struct {
	compiled   *lang.Program
	evaluation *lang.Evaluation
	collectors *collect.Set
	// reader is nil in a static evaluation.
	reader *reader

	// mu guards catalog against those who only look; the session's goroutine alone changes it.
	mu      sync.RWMutex
	catalog *catalog.Catalog
}

// evaluateStatic evaluates all that needs no live input.
func evaluateStatic(ctx context.Context, kinds *schema.Set, compiled *lang.Program) *program {
	p := &program{compiled: compiled, catalog: catalog.New(kinds, nil), evaluation: compiled.Evaluate(nil, func() {})}
	p.collectors = collect.New(collect.Config{Kinds: kinds})
	p.advance(ctx)
	p.close()
	return p
}

// evaluate starts a program, beside the one it may replace. The delta leads from that one's graph to its own.
func (o *Options) evaluate(ctx context.Context, compiled *lang.Program, previous *program, seen *observations, wake func()) (*program, desired.Delta) {
	return o.evaluateUnder(ctx, nil, compiled, previous, seen, wake)
}

// evaluateUnder has warden, which may be nil, hold what policies forbid.
func (o *Options) evaluateUnder(ctx context.Context, warden catalog.Warden, compiled *lang.Program, previous *program, seen *observations, wake func()) (*program, desired.Delta) {
	p, kinds := &program{compiled: compiled}, compiled.Kinds()
	p.collectors = collect.New(collect.Config{Kinds: kinds, Board: o.Fleet.Board, Roster: o.Fleet.Roster, Wake: wake, Patient: o.Hub == nil})
	if previous == nil {
		p.catalog = catalog.New(kinds, nil)
	} else {
		p.catalog = catalog.New(kinds, previous.catalog)
	}
	if warden != nil {
		p.catalog.Police(warden)
	}
	p.reader = newReader(p.catalog, seen)
	p.evaluation = compiled.Evaluate(p.reader, wake)
	if previous != nil {
		defer p.reader.succeed(previous.reader)()
		defer p.evaluation.Succeed(previous.evaluation)()
	}
	p.settle(ctx)
	p.reader.follow(p.catalog.Inherit(), p.evaluation)
	return p, p.advance(ctx)
}

// advance takes in whatever has changed, and gives the net change to the graph.
func (p *program) advance(ctx context.Context) desired.Delta {
	p.settle(ctx)
	if p.reader != nil {
		p.reader.endRound()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.catalog.Commit()
}

// settle evaluates and loads by turns, until the program reads nothing new.
func (p *program) settle(ctx context.Context) {
	for {
		changes := p.collectors.Step(ctx, p.evaluation.Step())
		p.mu.Lock()
		effects := p.catalog.Apply(changes)
		p.mu.Unlock()
		if p.reader != nil {
			p.reader.follow(effects, p.evaluation)
		}
		if !p.evaluation.Load(ctx) || ctx.Err() != nil {
			return
		}
	}
}

func (p *program) close() {
	if p != nil {
		p.evaluation.Close()
		p.collectors.Close()
		p.reader.close()
	}
}

func (p *program) troubles() []catalog.Trouble {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.catalog.Troubles()
}

// monitors lists the resources that only report on something.
func (p *program) monitors() (ids []resource.ID) {
	for _, node := range p.catalog.Graph().Nodes() {
		if spec := node.Value.Spec; spec.Known() && spec.Kind.Monitor {
			ids = append(ids, node.Key)
		}
	}
	return ids
}

// sourceOf gives where a resource is declared, or nil. The caller holds mu.
func (p *program) sourceOf(id resource.ID) *diag.Position {
	if span, _ := p.catalog.Origin(id); !span.IsZero() {
		return new(span.Position())
	}
	return nil
}

// exporterOf names the nodes that a collected resource came from, or is empty. The caller holds mu.
func (p *program) exporterOf(id resource.ID) string {
	_, exporter := p.catalog.Origin(id)
	return exporter
}

// faults lists the troubles that counts accepts. One that only waits for an input is never a fault.
func (p *program) faults(counts func(catalog.Trouble) bool) diag.List {
	var faults diag.List
	for _, trouble := range p.troubles() {
		if trouble.Cause.Reason != value.Pending && counts(trouble) {
			faults = append(faults, trouble.Cause.Diagnostic)
		}
	}
	return faults.Sorted()
}

func anyTrouble(catalog.Trouble) bool { return true }

// isError tells a fault of the program's own from an input that is missing or cannot be read.
func isError(t catalog.Trouble) bool {
	return t.Certain || t.Cause.Reason == value.Invalid && !t.Cause.External
}

// rejections lists why a newly evaluated program must not run: the faults that need no live input, and in
// an edit, every error that the running program lacks. At a start, errors that live inputs
// cause only hold, so that a restart never turns a hold into an outage.
func (p *program) rejections(ctx context.Context, running *program) diag.List {
	if len(p.faults(anyTrouble)) == 0 {
		return nil
	}
	known := map[string]bool{}
	if running != nil {
		for _, trouble := range running.troubles() {
			known[trouble.Cause.Message] = true
		}
	}
	faults := p.faults(func(t catalog.Trouble) bool {
		return t.Certain || running != nil && isError(t) && !known[t.Cause.Message]
	})
	return append(faults, evaluateStatic(ctx, p.compiled.Kinds(), p.compiled).faults(anyTrouble)...).Sorted()
}
