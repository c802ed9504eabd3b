package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/engine"
)

// game is one playing of a scenario.
type game struct {
	site
	*model
	tally *tally
	// program is the last that was accepted.
	program []declaration
	// deploys can still be rolled back, from the last.
	deploys []deployed
	runs    int
}

// deployed is a run, and what came before it.
type deployed struct {
	run     int
	program []declaration
	*checkpoint
}

// tally shows that the scenarios have come to something.
type tally struct{ programs, rejected, rollbacks, interferences, restored, excused int }

// play gives the first promise that tend breaks. The clock is simulated, since what fails again and again is made to wait.
func play(t *testing.T, from sources, s scenario, count *tally) (err error) {
	synctest.Test(t, func(t *testing.T) { err = playOut(t.Context(), from, s, count) })
	return err
}

func playOut(ctx context.Context, from sources, s scenario, count *tally) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	root, err := os.MkdirTemp("", "tend-undo-")
	if err != nil {
		return err
	}
	g := &game{site: site{sources: from, root: root}, model: newModel(count), tally: count}
	defer func() { err = errors.Join(err, g.stop(), os.RemoveAll(root)) }()
	if err := errors.Join(os.Mkdir(g.onHost(""), 0o755), g.take(ctx, step{verb: release, path: "v1"})); err != nil {
		return err
	}
	// The second is for an undo that has had to wait for another.
	for i, next := range append(slices.Clip(s), step{verb: apply}, step{verb: apply}) {
		if err := g.take(ctx, next); errors.Is(err, errRejected) {
			count.rejected++
		} else if err != nil {
			return fmt.Errorf("after step %d, %s: %w", i+1, next.verb, err)
		}
	}
	return g.checkEnd(g.troubles())
}

func (g *game) take(ctx context.Context, next step) error {
	if !next.isProgram() {
		err := g.interfere(g.host, next)
		host, lookErr := look(g.onHost(""))
		g.noteOutsider(next, host)
		return errors.Join(err, lookErr)
	}
	if next.verb == rollback && len(g.deploys) == 0 {
		return nil
	}
	if next.verb == apply || g.session == nil || g.session.Running() == nil {
		if err := errors.Join(g.stop(), g.start()); err != nil {
			return err
		}
	} else if err := g.settle(ctx); err != nil {
		return err
	}
	switch next.verb {
	case deploy:
		return g.deploy(ctx, next.program)
	case rollback:
		return g.rollBack(ctx)
	}
	err := g.swap(ctx, next.program, engine.Update{})
	if err == nil {
		g.deploys = nil
	}
	return err
}

func (g *game) deploy(ctx context.Context, program []declaration) error {
	g.runs++
	d := deployed{g.runs, g.program, g.checkpoint()}
	if err := g.swap(ctx, program, engine.Update{Begin: d.run}); err != nil {
		return err
	}
	g.deploys = append(g.deploys, d)
	if err := g.settle(ctx); err != nil {
		return err
	}
	if len(g.troubles()) == 0 {
		g.session.Send(engine.Update{Commit: d.run})
	}
	return nil
}

func (g *game) rollBack(ctx context.Context) error {
	last := g.deploys[len(g.deploys)-1]
	g.deploys = g.deploys[:len(g.deploys)-1]
	g.tally.rollbacks++
	g.beginRollback(last.checkpoint)
	if err := g.swap(ctx, last.program, engine.Update{RollBack: last.run}); err != nil {
		return err
	}
	if err := g.settle(ctx); err != nil {
		return err
	}
	return g.checkRollback(last.checkpoint)
}

func (g *game) swap(ctx context.Context, program []declaration, update engine.Update) error {
	starts := g.session.Running() == nil
	if err := g.load(ctx, program, update); err != nil {
		return err
	}
	g.program = program
	g.tally.programs++
	return g.judge(starts)
}

func (g *game) settle(ctx context.Context) error {
	if err := g.recheck(ctx); err != nil {
		return err
	}
	return g.judge(false)
}

func (g *game) judge(starts bool) error {
	host, err := look(g.onHost(""))
	if err != nil {
		return err
	}
	troubles := g.troubles()
	if err := g.notePass(pass{g.program, host, troubles, starts}); err != nil {
		return fmt.Errorf("%w; the troubles are %v", err, troubles)
	}
	return nil
}
