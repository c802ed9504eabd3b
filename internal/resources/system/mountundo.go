package system

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"tend/internal/host/safepath"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/mounts"
	"tend/resource"
)

// mountPrior is what was at a mount point.
type mountPrior struct {
	// Source is nil if nothing was mounted.
	Source  *mounts.Source `json:"source,omitempty"`
	Options []string       `json:"options,omitempty"`
	// Mounts is set once the resource has been declared as mounted.
	Mounts bool `json:"mounts,omitempty"`
	// Point is the way back from creating the mount point.
	Point resource.Prior `json:"point,omitempty"`
}

func (m *mount) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	p, err := decodePrior[mountPrior](earlier)
	if err == nil && p.Live == nil {
		p.Live, err = m.captureLive(ctx, env)
	}
	if err == nil && m.Persist {
		p.File, err = m.editor.CaptureLines(ctx, env, fstabTarget(), p.File, m.cuts, true)
	}
	if err != nil {
		return nil, err
	}
	p.Live.Mounts = p.Live.Mounts || m.State == mounted
	return json.Marshal(p)
}

func (m *mount) captureLive(ctx context.Context, env *resource.Env) (*mountPrior, error) {
	table, err := mounts.Read()
	if err != nil {
		return nil, err
	}
	p, there := &mountPrior{}, table.At(m.Path)
	if there == nil {
		if isMissing(m.Path) && m.State == mounted {
			p.Point, err = captureEntry(ctx, env, nil, &safefile.Entry{Path: m.Path, Type: safefile.Folder})
			return p, err
		}
		return p, nil
	}
	p.Source, p.Options = &mounts.Source{Device: there.Backing(), Type: there.Type}, slices.Concat(there.Flags(), there.Options)
	if origin, isBound := table.Origin(there); isBound {
		p.Source, p.Options = &mounts.Source{Device: origin, Bind: true}, append(there.Flags(), "bind")
	}
	return p, nil
}

func (m *mount) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	p, err := decodePrior[mountPrior](encoded)
	if err != nil || p.Live == nil {
		return resource.Plan{}, err
	}
	live, liveErr := m.undoLive(ctx, env, p.Live)
	file, err := textedit.Undo[textedit.Hunks](ctx, m.editor, env, p.File)
	return inOrder(live, m.units.after(env, inFile(fstabFile, file))), errors.Join(liveErr, err)
}

func (m *mount) undoLive(ctx context.Context, env *resource.Env, p *mountPrior) (resource.Plan, error) {
	live := &liveMount{env: env, point: m.Path, spellings: spellings{}}
	switch {
	case p.Source != nil:
		live.wanted, live.source, live.options, live.managesOptions = true, *p.Source, p.Options, true
	case !p.Mounts:
		return resource.Plan{}, nil
	}
	plan, err := live.plan(ctx)
	if unmount := plan.Apply; p.Point != nil {
		plan.Apply = func(ctx context.Context) error {
			if err := unmount(ctx); err != nil {
				return err
			}
			return touched(removePoint(ctx, env, m.Path, p.Point))
		}
	}
	return plan, err
}

// removePoint removes the mount point and the folders that were made for it, unless something has been put there.
func removePoint(ctx context.Context, env *resource.Env, at string, prior resource.Prior) error {
	if inside, err := safepath.ReadDir(at); err == nil && len(inside) > 0 {
		return nil
	}
	plan, err := safefile.Restore(ctx, env, at, prior)
	if err != nil || len(plan.Changes) == 0 {
		return err
	}
	return safefile.Alone(plan).Apply(ctx)
}

func (m *mount) Withdraws() bool { return m.State == mounted }

func (m *mount) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	gone := *m
	gone.State = absent
	return gone.Check(ctx, env)
}
