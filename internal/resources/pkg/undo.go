package pkg

import (
	"context"
	"encoding/json"

	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

const priorVersion = 1

// pkgPrior is a package before it was managed.
type pkgPrior struct {
	Version  int    `json:"version"`
	Provider string `json:"provider"`
	// State is present or absent.
	State     string `json:"state"`
	Installed string `json:"installed,omitempty"`
	Held      bool   `json:"held,omitempty"`
	// Pinned is set once a spec has chosen the version. Otherwise an upgrade was someone else's, and stays.
	Pinned bool `json:"pinned,omitempty"`
	// Holding is set once a spec has managed the hold.
	Holding bool `json:"holding,omitempty"`
}

func decodePrior(encoded resource.Prior) (prior pkgPrior, err error) {
	err = json.Unmarshal(encoded, &prior)
	return prior, undorecord.Check(prior.Version, priorVersion, err)
}

func (p *pkg) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	var prior pkgPrior
	var err error
	if len(earlier) > 0 {
		prior, err = decodePrior(earlier)
	} else {
		prior, err = p.observe(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	prior.Pinned = prior.Pinned || p.Version != "" || p.State == latest
	prior.Holding = prior.Holding || p.Held != nil
	return json.Marshal(prior)
}

func (p *pkg) observe(ctx context.Context, env *resource.Env) (prior pkgPrior, err error) {
	s, err := p.system()
	if err != nil {
		return prior, err
	}
	err = s.exclusively(ctx, env, p.LockTimeout, func() error {
		have, err := s.inventory(ctx)
		if err != nil {
			return err
		}
		found := have.packages[p.Name]
		// Never purged: that can delete data, such as a database, that came after the package.
		prior = pkgPrior{Version: priorVersion, Provider: s.name, State: absent, Held: found.held}
		if found.onDisk() {
			prior.State, prior.Installed = present, found.version
		}
		return nil
	})
	return prior, err
}

func (p *pkg) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	prior, err := decodePrior(encoded)
	if err != nil {
		return resource.Plan{}, err
	}
	back := &pkg{Name: p.Name, State: prior.State, backend: p.backend}
	back.Provider = prior.Provider
	if prior.Pinned {
		back.Version = prior.Installed
	}
	if prior.Holding {
		back.Held = &prior.Held
	}
	plan, err := back.Check(ctx, env)
	if anyVersion, ok := plan.Step.(*step); ok && back.State == present && back.Version == "" {
		plan.Step, plan.Apply = nil, func(ctx context.Context) error { return anyVersion.applyPreferring(ctx, prior.Installed) }
	}
	return plan, err
}

// applyPreferring installs that version if it can, and otherwise the one that the index offers.
func (s *step) applyPreferring(ctx context.Context, version string) error {
	spec, exact := *s.pkg, *s
	spec.Version, exact.pkg = version, &spec
	if exact.ApplyAll(ctx, []resource.Step{&exact})[0] == nil {
		return nil
	}
	return s.ApplyAll(ctx, []resource.Step{s})[0]
}
