package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"tend/internal/host/command"
	"tend/resource"
)

type pkg struct {
	Name       string        `tend:"name,name" doc:"The package's name. For another architecture, write name:i386 with apt and name.i686 with dnf."`
	State      string        `tend:"state" enum:"present,latest,absent,purged" doc:"Whether the package is installed. With latest it is also upgraded, and with purged its configuration files go too."`
	Version    string        `tend:"version" doc:"The version to install, by an upgrade or a downgrade. A final * stands for any rest. With dnf the epoch and the release may be left out."`
	Held       *bool         `tend:"held" doc:"Whether the package is held back from upgrades by others. Unset, a hold is left as it is, and respected."`
	Recommends *bool         `tend:"recommends" doc:"Whether recommended packages (weak dependencies) are installed with it. Unset, the package manager's own setting holds."`
	IndexAge   time.Duration `tend:"index_age" doc:"With latest, how old the index may get before tend refreshes it."`
	backend
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// isWord reports whether text begins with a letter or a digit, and has only those and the marks.
func isWord(text, marks string) bool {
	return text != "" && strings.Contains(alphanumeric, text[:1]) && strings.Trim(text, alphanumeric+marks) == ""
}

// isPackageName refuses a final dash, which tells apt to remove a package.
func isPackageName(name string) bool { return isWord(name, "+-._:") && !strings.HasSuffix(name, "-") }

func (p *pkg) Validate() error {
	var f faults
	version := strings.TrimSuffix(p.Version, "*")
	f.refuse(!isPackageName(p.Name), "", "a package's name has letters, digits and + - . _ : only, begins with a letter or digit, and does not end with a dash")
	f.refuse(p.Version != "" && (!isWord(version, "+-._:~^") || strings.HasSuffix(p.Version, "-")), "version", "must be one version, such as \"1.22.1-9\" or \"1.22.*\"")
	f.refuse(slices.Contains([]string{present, latest, absent, purged}, p.Version), "version", "write state = "+strconv.Quote(p.Version))
	f.refuse(p.Version != "" && p.State != present, "version", `needs state = "present"`)
	f.refuse(p.Held != nil && *p.Held && p.State != present, "held", `needs state = "present"`)
	f.refuse(p.IndexAge < time.Second, "index_age", "must be at least 1s")
	f.refuse(p.LockTimeout < 0, "lock_timeout", "cannot be negative")
	return errors.Join(f...)
}

func (p *pkg) removes() bool { return p.State == absent || p.State == purged }

func (p *pkg) Relations() resource.Relations {
	// A repository may itself wait for a package, such as ca-certificates.
	return resource.Relations{Owns: []resource.Claim{packageClaim(p.Name)}, Follows: []resource.Claim{anyRepo()}, Absent: p.removes()}
}

func (p *pkg) Watches() (watches []resource.Watch) {
	if p.Provider != dnfProvider {
		watches = aptWatches(p.State == latest)
	}
	if p.Provider != aptProvider {
		watches = append(watches, rpmWatches()...)
	}
	return watches
}

func (p *pkg) Scheduling() resource.Scheduling {
	scheduling := resource.Scheduling{Slow: true, Timeout: time.Hour, Batch: resource.Batch{Key: "packages", Whole: true}}
	if p.State == latest {
		scheduling.Poll = min(p.IndexAge, time.Hour)
	}
	return scheduling
}

func (p *pkg) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	s, err := p.system()
	if err != nil {
		return resource.Plan{}, err
	}
	if p.State == latest && !env.DryRun {
		s.keepIndexFresh(ctx, env, p.IndexAge, p.LockTimeout)
	}
	todo, err := p.compare(ctx, s)
	if err == nil && len(todo.changes) > 0 {
		// What was seen may be the middle of someone else's transaction.
		err = s.exclusively(ctx, env, p.LockTimeout, func() (err error) {
			todo, err = p.compare(ctx, s)
			return err
		})
	}
	if command.IsMissing(err) {
		// The package manager itself may be installed earlier in the run.
		return resource.Plan{Changes: []resource.Change{{Field: "state", To: p.State}}}, resource.Missing(err)
	}
	if err != nil || len(todo.changes) == 0 {
		return resource.Plan{}, err
	}
	if todo.verb != noVerb && todo.found.held && p.Held == nil {
		return resource.Plan{Changes: todo.changes}, fmt.Errorf("%s is held; set held, to true or false, to let tend change it", p.Name)
	}
	plan := resource.Plan{Changes: todo.changes, Step: &step{pkg: p, env: env, system: s}}
	if env.DryRun && todo.found.onDisk() && p.removes() && !todo.found.held {
		return p.foreseeRemoval(ctx, env, s, plan)
	}
	return plan, nil
}

// foreseeRemoval adds to a plan the packages that would go too, and fails if the removal would be refused.
func (p *pkg) foreseeRemoval(ctx context.Context, env *resource.Env, s *system, plan resource.Plan) (resource.Plan, error) {
	removed, err := s.simulate(ctx, transaction{manner{verb: remove}, []target{{name: p.Name}}})
	if err != nil && os.Geteuid() != 0 {
		return plan, nil // dnf simulates only for root
	}
	if err == nil {
		err = s.mayRemove(ctx, env, removed)
	}
	others := slices.DeleteFunc(removed, func(name string) bool { return name == p.Name || strings.HasPrefix(p.Name, name+":") })
	if slices.Sort(others); len(others) > 0 {
		plan.Changes = append(plan.Changes, resource.Change{Field: "removed with it", To: strings.Join(others, " ")})
	}
	if err != nil {
		// An earlier resource may bring what can take its place.
		err = resource.Missing(err)
	}
	return plan, err
}

// work is how a package differs from its spec.
type work struct {
	found   installed
	verb    verb
	changes []resource.Change
}

func (w *work) add(action verb, field, from, to string) {
	w.verb = min(w.verb, action)
	w.changes = append(w.changes, resource.Change{Field: field, From: from, To: to})
}

func (p *pkg) compare(ctx context.Context, s *system) (work, error) {
	have, err := s.inventory(ctx)
	if err != nil {
		return work{}, err
	}
	w := work{found: have.packages[p.Name], verb: noVerb}
	switch found := w.found; {
	case p.State == purged && found.condition != missing:
		w.add(purge, "state", found.String(), purged)
	case p.State == absent && found.onDisk():
		w.add(remove, "state", found.String(), absent)
	case p.removes():
	case found.condition == working:
		err = p.compareVersion(ctx, s, &w)
	case !found.onDisk() && have.provided[p.Name] && p.Version == "" && s.hasIndex():
		// A provider will do only if there is no real package of that name.
		offered, err := s.offers(ctx)
		if err != nil || offered[p.Name] == "" {
			return w, err
		}
		fallthrough
	default:
		p.addInstallation(&w)
	}
	if p.Held != nil && *p.Held != w.found.held {
		w.add(noVerb, "held", strconv.FormatBool(w.found.held), strconv.FormatBool(*p.Held))
	}
	return w, err
}

func (p *pkg) addInstallation(w *work) {
	action := install
	if w.found.condition == damaged {
		action = reinstall
	}
	w.add(action, "state", w.found.String(), present)
	if p.Version != "" {
		w.add(action, "version", "", p.Version)
	}
}

func (p *pkg) compareVersion(ctx context.Context, s *system, w *work) error {
	if p.Version != "" && !w.found.hasVersion(p.Version) {
		w.add(install, "version", w.found.version, p.Version)
	}
	if p.State != latest || w.found.held && p.Held == nil {
		return nil
	}
	offered, err := s.offers(ctx)
	if newer := offered[p.Name]; newer != "" {
		w.add(upgrade, "version", w.found.version, newer)
	}
	return err
}

func (p *pkg) manner(action verb) manner {
	m := manner{verb: action}
	if p.Recommends != nil && action < remove {
		m.recommends = strconv.FormatBool(*p.Recommends)
	}
	return m
}

func (m manner) compare(other manner) int {
	return cmp.Or(cmp.Compare(m.verb, other.verb), cmp.Compare(m.recommends, other.recommends))
}
