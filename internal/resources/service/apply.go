package service

import (
	"context"
	"fmt"
	"strings"

	"tend/resource"
)

// step is one thing that a unit may need.
type step struct {
	needed func(*unit) bool
	take   func(context.Context, *unit) error
}

// apply goes on while others undo its work, but not for ever: then the engine's backoff takes over.
func (w *work) apply(ctx context.Context, u *unit) (err error) {
	const mostRounds = 10
	for range mostRounds {
		w.overtaken = false
		if u, err = w.takeSteps(ctx, u); err != nil || !w.overtaken {
			break
		}
	}
	if err != nil && !w.touched {
		return resource.Untouched(err)
	}
	return err
}

// takeSteps takes those that are needed. It looks again after each, since a mask or a stale definition hides the rest.
func (w *work) takeSteps(ctx context.Context, u *unit) (*unit, error) {
	for _, s := range []step{
		{w.mustUnmask, w.unmask},
		{(*unit).isStale, w.systemd.reloadFor},
		{w.lacksUnit, func(context.Context, *unit) error { return errNoUnit(w.name) }},
		{w.mustEnable, w.enable},
		{w.mustStop, func(ctx context.Context, u *unit) error { return w.run(ctx, u, stop) }},
		{w.mustDisable, w.disable},
		{w.mustStart, func(ctx context.Context, u *unit) error { return w.run(ctx, u, start) }},
		{w.mustRefresh, func(ctx context.Context, u *unit) error { return w.run(ctx, u, w.refreshVerb(u)) }},
		{w.mustMask, w.mask},
	} {
		if !s.needed(u) {
			continue
		}
		err := s.take(ctx, u)
		if w.touched = w.touched || !isRefusal(err); err == nil {
			u, err = w.look(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return u, nil
}

// No link is ever forced: what is in its way is someone's unit file.
const (
	force      = false
	forOneBoot = true
)

func (w *work) enable(ctx context.Context, u *unit) error {
	return w.relink(ctx, u, "Enable", !forOneBoot, force)
}

func (w *work) mask(ctx context.Context, u *unit) error {
	return w.relink(ctx, u, "Mask", !forOneBoot, force)
}

func (w *work) disable(ctx context.Context, u *unit) error { return w.unlink(ctx, u, "Disable") }

func (w *work) unmask(ctx context.Context, u *unit) error { return w.unlink(ctx, u, "Unmask") }

// unlink removes the links that give the unit its file state, from wherever they are.
func (w *work) unlink(ctx context.Context, u *unit, action string) error {
	return w.relink(ctx, u, action, strings.HasSuffix(u.fileState, "-runtime"))
}

// relink changes the unit's links, and has systemd take note as systemctl would.
func (w *work) relink(ctx context.Context, u *unit, action string, options ...any) error {
	var err error
	if u.initScript != "" && action != "Mask" {
		err = relinkInitScript(ctx, u, action)
	} else {
		err = w.systemd.manage(ctx, action+"UnitFiles", append([]any{[]string{string(u.id)}}, options...)...).Err
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", strings.ToLower(action), u.id, err)
	}
	return w.systemd.reloadNow(ctx)
}
