package service

import (
	"cmp"
	"context"
	"encoding/json"

	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

const priorVersion = 1

// prior is the state of each property before it was first managed.
type prior struct {
	Version int `json:"version"`
	// Unit is the unit's own name, since disabling it removes its aliases.
	Unit unitName `json:"unit"`
	goal
}

func decodePrior(encoded resource.Prior) (p prior, err error) {
	err = json.Unmarshal(encoded, &p)
	return p, undorecord.Check(p.Version, priorVersion, err)
}

func (s *spec) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (_ resource.Prior, err error) {
	p := prior{Version: priorVersion}
	if len(earlier) > 0 {
		if p, err = decodePrior(earlier); err != nil {
			return nil, err
		}
	}
	managed := s.goal()
	u, err := s.work(env, s.unit(), goal{}).look(ctx)
	if err != nil {
		return nil, err
	}
	record := func(known **bool, wanted *bool, now bool) {
		if *known == nil && wanted != nil {
			*known = &now
		}
	}
	record(&p.Running, managed.Running, u.isActive())
	record(&p.Enabled, managed.Enabled, u.fileState == "enabled")
	record(&p.Masked, managed.Masked, u.isMasked())
	p.Unit = cmp.Or(p.Unit, u.id)
	return json.Marshal(p)
}

func (s *spec) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	p, err := decodePrior(encoded)
	if err != nil {
		return resource.Plan{}, err
	}
	w := s.work(env, p.Unit, p.goal)
	u, err := w.look(ctx)
	if err != nil {
		return resource.Plan{}, err
	}
	if w.lacksUnit(u) {
		// A unit that has been removed cannot be started or enabled again.
		w.goal = goal{Masked: new(isTrue(p.Masked))}
	}
	return w.plan(u), nil
}

// Withdraws leaves it to undo to start again what a leader keeps stopped.
func (s *spec) Withdraws() bool { return !isFalse(s.goal().Running) }

// Withdraw also disables a unit that the leader enables, or the next boot would start it.
func (s *spec) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	w := s.work(env, s.unit(), goal{Running: new(false)})
	if w.overrules = true; isTrue(s.Enabled) {
		w.Enabled = new(false)
	}
	u, err := w.look(ctx)
	if err != nil {
		return resource.Plan{}, err
	}
	return w.plan(u), nil
}
