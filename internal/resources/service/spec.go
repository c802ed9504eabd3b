package service

import (
	"context"
	"errors"
	"path"
	"time"

	"tend/internal/model/core"
	"tend/resource"
)

type spec struct {
	Name      string        `tend:"unit,name" doc:"The unit, such as nginx or fstrim.timer."`
	State     string        `tend:"state" enum:"running,stopped,absent" doc:"Whether the unit is active. Absent means stopped and disabled."`
	Enabled   *bool         `tend:"enabled" doc:"Whether the unit starts at boot."`
	Masked    *bool         `tend:"masked" doc:"Whether the unit is barred from starting, by anyone. Masking does not stop it."`
	OnRefresh string        `tend:"on_refresh" enum:"restart,reload" doc:"What a refresh does. A unit that cannot reload is restarted."`
	Settle    time.Duration `tend:"settle" doc:"How long a service must stay up for its start to count as a success."`

	systemd *systemd
}

// The folders of the administrator's unit files, masks and enablement links.
const (
	persistentUnits = "/etc/systemd/system"
	runtimeUnits    = "/run/systemd/system"
)

func (s *spec) unit() unitName { return nameOf(s.Name) }

func (s *spec) Validate() error {
	faults := []error{s.unit().validate()}
	if isTrue(s.Masked) && (s.State == "running" || isTrue(s.Enabled)) {
		faults = append(faults, resource.Invalid("masked", "a masked unit cannot be started or enabled"))
	}
	if s.State == "absent" && isTrue(s.Enabled) {
		faults = append(faults, resource.Invalid("enabled", `contradicts state = "absent"`))
	}
	if s.Settle < 0 {
		faults = append(faults, resource.Invalid("settle", "must not be negative"))
	}
	return errors.Join(faults...)
}

// goal spells out what the fields imply.
func (s *spec) goal() goal {
	g := goal{Enabled: s.Enabled, Masked: s.Masked}
	if s.State != "" {
		g.Running = new(s.State == "running")
	}
	if s.State == "absent" {
		g.Enabled = new(false)
	}
	if isTrue(g.Running) || isTrue(g.Enabled) {
		g.Masked = new(false)
	}
	return g
}

func (s *spec) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	w := s.work(env, s.unit(), s.goal())
	if env.Refresh {
		w.refresh = s.OnRefresh
	}
	u, err := w.look(ctx)
	if err == nil && u.initScript != "" {
		env.Watch(runlevelWatches()...)
		u, err = w.look(ctx) // Its links may have changed before they were watched.
	}
	if err != nil {
		return resource.Plan{}, err
	}
	plan := w.plan(u)
	if w.lacksUnit(u) {
		return plan, resource.Missing(errNoUnit(w.name))
	}
	return plan, nil
}

func (s *spec) work(env *resource.Env, name unitName, g goal) *work {
	return &work{systemd: s.systemd, env: env, name: name, goal: g, settle: s.Settle}
}

func (s *spec) Watches() []resource.Watch {
	return []resource.Watch{
		{Feed: s.systemd, Topic: string(s.unit().object())},
		// Only the unit's file says which links enable it, so any of them may count.
		{Path: persistentUnits, Scope: resource.Tree},
		{Path: runtimeUnits, Scope: resource.Tree},
	}
}

func (s *spec) Relations() resource.Relations {
	name := s.unit()
	if name.validate() != nil {
		return resource.Relations{}
	}
	relations := resource.Relations{
		Owns: []resource.Claim{{Class: "service", Name: string(name)}},
		// All of these are guesses, which must not make a cycle of what the program states.
		Follows: []resource.Claim{{Class: "pkg", Name: name.prefix()}, resource.Path(path.Join(initScripts, name.stem()))},
		Absent:  s.State == "absent",
	}
	for _, folder := range []string{persistentUnits, runtimeUnits, "/usr/lib/systemd/system", "/lib/systemd/system"} {
		for _, file := range name.files() {
			relations.Follows = append(relations.Follows, resource.Path(folder+"/"+file), core.Entries(folder+"/"+file+".d"))
		}
	}
	return relations
}

func (s *spec) Scheduling() resource.Scheduling { return resource.Scheduling{Slow: true} }

func isTrue(b *bool) bool { return b != nil && *b }

func isFalse(b *bool) bool { return b != nil && !*b }
