package service

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"tend/resource"
)

// goal is the state to bring a unit to. What is nil is left alone.
type goal struct {
	Running *bool `json:"running,omitempty"`
	Enabled *bool `json:"enabled,omitempty"`
	Masked  *bool `json:"masked,omitempty"`
}

// work brings one unit to a goal.
type work struct {
	systemd *systemd
	env     *resource.Env
	name    unitName
	goal
	// refresh is "restart" or "reload" while one is owed.
	refresh string
	settle  time.Duration
	// overrules has a stop replace the job that is under way, where it would otherwise wait for it.
	overrules bool

	// done is set for a oneshot that has succeeded since the boot.
	done bool
	// overtaken is set when someone else acted on the unit before its start had settled.
	overtaken bool
	// touched is set once systemd has accepted a request.
	touched bool
}

// memo outlasts systemd's own record of a oneshot, which it drops once nothing refers to the unit.
type memo struct {
	Version int `json:"version"`
	// Boot is the id of the last boot in which tend ran the oneshot with success.
	Boot string `json:"boot"`
}

func thisBoot() memo {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // systemd does not run without it.
	return memo{Version: 1, Boot: string(id)}
}

// look describes the unit, and notes what else the plan depends on.
func (w *work) look(ctx context.Context) (*unit, error) {
	u, err := w.systemd.describe(ctx, w.name)
	switch {
	case err != nil || u.job == "":
	case w.systemd.runsTend(ctx, u):
		// The job is waiting for tend to start or to end, so there is nothing to await or to add.
		w.Running, w.refresh = nil, ""
	case !w.overrules:
		u, err = w.awaitJobs(ctx, u.id)
	}
	if err != nil {
		return nil, err
	}
	w.done, err = w.isDone(ctx, u)
	return u, err
}

// awaitJobs describes the unit once it has no job: cancelling one would fail the
// systemctl, or the package script, that waits for it. A dry run soon gives up waiting.
func (w *work) awaitJobs(ctx context.Context, id unitName) (*unit, error) {
	const dryRunPatience = 2 * time.Second
	f := w.systemd.signals.follow(id)
	defer f.close()
	for began := time.Now(); ; {
		u, err := w.systemd.describe(ctx, w.name)
		if err != nil {
			return nil, err
		}
		if u.job == "" || w.env.DryRun && time.Since(began) > dryRunPatience {
			return u, nil
		}
		if err := f.wait(ctx, dryRunPatience); err != nil {
			return nil, fmt.Errorf("%s is still %s, with a job that someone else began: %w", id, u.activeState, err)
		}
	}
}

func (w *work) isDone(ctx context.Context, u *unit) (bool, error) {
	var last memo
	_ = w.env.Recall(&last) // A damaged memo costs one more run.
	if !isTrue(w.Running) || u.activeState != "inactive" || !u.hasEnded && last != thisBoot() {
		return false, nil
	}
	p, err := w.systemd.processOf(ctx, u)
	return p.runsOnce && p.result == "success", err
}

// lacksUnit reports whether the goal makes no sense without a unit that is not there.
func (w *work) lacksUnit(u *unit) bool {
	content := isFalse(w.Running) || isFalse(w.Enabled) || w.Masked != nil
	return !u.exists() && (w.mustStart(u) || isTrue(w.Enabled) || !content)
}

func (w *work) mustUnmask(u *unit) bool { return isFalse(w.Masked) && u.isMasked() }

func (w *work) mustMask(u *unit) bool { return isTrue(w.Masked) && u.fileState != "masked" }

// mustEnable is false for the units that have no links to make.
func (w *work) mustEnable(u *unit) bool {
	return isTrue(w.Enabled) && (!u.exists() || u.isMasked() ||
		slices.Contains([]string{"disabled", "enabled-runtime", "linked", "linked-runtime"}, u.fileState))
}

func (w *work) mustDisable(u *unit) bool {
	return isFalse(w.Enabled) && (u.fileState == "enabled" || u.fileState == "enabled-runtime")
}

func (w *work) mustStart(u *unit) bool { return isTrue(w.Running) && !u.isActive() && !w.done }

func (w *work) mustStop(u *unit) bool {
	return isFalse(w.Running) && (!u.isDown() || w.overrules && u.job != "")
}

// mustRefresh includes a unit that has failed, or the retry of a failed restart would leave it dead.
func (w *work) mustRefresh(u *unit) bool {
	return w.refresh != "" && !isFalse(w.Running) && !isTrue(w.Masked) && !w.mustStart(u) &&
		(u.activeState != "inactive" || w.done)
}

// refreshVerb says what the refresh comes to.
func (w *work) refreshVerb(u *unit) verb {
	if w.refresh == "reload" && u.canReload && u.isActive() {
		return reload
	}
	return restart
}

func (w *work) plan(u *unit) resource.Plan {
	var changes []resource.Change
	note := func(needed bool, field, from, to string) {
		if needed {
			changes = append(changes, resource.Change{Field: field, From: from, To: to})
		}
	}
	turn := func(needed bool, field string, to bool) {
		note(needed, field, strconv.FormatBool(!to), strconv.FormatBool(to))
	}
	note(u.isStale(), "definition", "changed", "loaded")
	turn(w.mustUnmask(u), "masked", false)
	turn(w.mustEnable(u), "enabled", true)
	turn(w.mustDisable(u), "enabled", false)
	note(w.mustStart(u), "state", u.runState(), "running")
	note(w.mustStop(u), "state", u.runState(), "stopped")
	note(w.mustRefresh(u), "state", u.runState(), w.refreshVerb(u).past)
	turn(w.mustMask(u), "masked", true)
	return resource.Plan{Changes: changes, Revives: w.mustStart(u), Apply: func(ctx context.Context) error { return w.apply(ctx, u) }}
}
