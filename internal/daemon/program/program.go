// Package program is one version of the source, being evaluated into a catalog.
package program

import (
	"context"
	"sync"

	"tend/internal/catalog"
	"tend/internal/catalog/collect"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/desired"
	"tend/internal/model/fleet"
	"tend/resource"
)

// Program belongs to one goroutine, except where its methods say otherwise.
type Program struct {
	Compiled   *lang.Program
	Evaluation *lang.Evaluation
	collectors *collect.Set
	// reader is nil in a static evaluation.
	reader *reader

	// mu guards Catalog against the other goroutines, which use Look.
	mu      sync.RWMutex
	Catalog *catalog.Catalog
}

// Setting is what a program is evaluated in.
type Setting struct {
	Fleet *fleet.Link
	// Patient is set where nothing is watched, so that a collector waits for its first answer.
	Patient bool
	Seen    *Observations
	// Previous, if set, is the program that this one may replace.
	Previous *Program
	// Warden, if set, holds what policies forbid.
	Warden catalog.Warden
	// Wake is called, from any goroutine, when an input has changed.
	Wake func()
}

// Evaluate starts a program. The delta leads from the previous one's graph to its own.
func Evaluate(ctx context.Context, compiled *lang.Program, in Setting) (*Program, desired.Delta) {
	p, kinds, previous := &Program{Compiled: compiled}, compiled.Kinds(), in.Previous
	p.collectors = collect.New(collect.Config{Kinds: kinds, Board: in.Fleet.Board, Roster: in.Fleet.Roster, Wake: in.Wake, Patient: in.Patient})
	if previous == nil {
		p.Catalog = catalog.New(kinds, nil)
	} else {
		p.Catalog = catalog.New(kinds, previous.Catalog)
	}
	if in.Warden != nil {
		p.Catalog.Police(in.Warden)
	}
	p.reader = newReader(p.Catalog, in.Seen)
	p.Evaluation = compiled.Evaluate(p.reader, in.Wake)
	if previous != nil {
		defer p.reader.succeed(previous.reader)()
		defer p.Evaluation.Succeed(previous.Evaluation)()
	}
	p.settle(ctx)
	p.reader.follow(p.Catalog.Inherit(), p.Evaluation)
	return p, p.Advance(ctx)
}

// Advance takes in whatever has changed, and gives the net change to the graph.
func (p *Program) Advance(ctx context.Context) desired.Delta {
	p.settle(ctx)
	if p.reader != nil {
		p.reader.endRound()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.Catalog.Commit()
}

// settle evaluates and loads by turns, until the program reads nothing new.
func (p *Program) settle(ctx context.Context) {
	for {
		changes := p.collectors.Step(ctx, p.Evaluation.Step())
		p.mu.Lock()
		effects := p.Catalog.Apply(changes)
		p.mu.Unlock()
		if p.reader != nil {
			p.reader.follow(effects, p.Evaluation)
		}
		if !p.Evaluation.Load(ctx) || ctx.Err() != nil {
			return
		}
	}
}

// Close may be called on nil.
func (p *Program) Close() {
	if p != nil {
		p.Evaluation.Close()
		p.collectors.Close()
		p.reader.close()
	}
}

// Monitors lists the resources that only report on something.
func (p *Program) Monitors() (ids []resource.ID) {
	for _, node := range p.Catalog.Graph().Nodes() {
		if spec := node.Value.Spec; spec.Known() && spec.Kind.Monitor {
			ids = append(ids, node.Key)
		}
	}
	return ids
}

// Police puts the program under another warden, from its next advance.
func (p *Program) Police(warden catalog.Warden) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Catalog.Police(warden)
}

// Note takes in one of the engine's reports.
func (p *Program) Note(r engine.Report) {
	if p.reader.seen.note(r) {
		p.reader.recheck(p.Evaluation, r.ID)
	}
}

// Brief adds to an update all that the engine must know besides the change to the graph.
func (p *Program) Brief(update *engine.Update) {
	update.Incomplete, update.Held, update.Revealed = p.Catalog.Incomplete(), p.Catalog.Held(), p.Catalog.Revealed()
	// An export has had its grace.
	update.Excused = p.collectors.Vanished()
	p.reader.seen.tell(update)
}
