package foreign

import (
	"context"
	"errors"
	"fmt"

	"tend/resource"
)

const (
	memoVersion = 1
	// mostRuns bounds the runs in a row that nothing calls for but the module's own doings.
	mostRuns = 3
)

// errNoRehearsal says that a module cannot be checked without letting it make changes.
var errNoRehearsal = errors.New("it has no dry run")

// module is one resource's use of another tool's module.
type module interface {
	// rehearse changes nothing, and may give errNoRehearsal.
	rehearse(ctx context.Context) (answer, error)
	perform(ctx context.Context) (answer, error)
	// outputs has the type of Plan.Outputs.
	outputs(result string) any
}

// answer is what a module has changed, or would.
type answer struct {
	changes []resource.Change
	// result is JSON.
	result string
}

// memo is what is stored of a resource's last run.
type memo struct {
	Version int `json:"version"`
	// Result is kept for a module that no check can ask.
	Result string `json:"result,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	// Stamp is of the spec and the watched paths as the run left them. Era is like it, but blind to the writes of woken modules.
	Stamp uint64 `json:"stamp,omitempty"`
	Era   uint64 `json:"era,omitempty"`
	// Runs counts those in a row with no other's change between.
	Runs int `json:"runs,omitempty"`
	// Futile is set if a check after the run still found changes.
	Futile bool `json:"futile,omitempty"`
}

// run is one check of a resource, and what may follow from it.
type run struct {
	*common
	voice
	module module
	// file is the module's own, and request is all that it is asked.
	file, request string
	last          memo
}

func (c *common) voice(env *resource.Env) voice {
	return voice{env: env, secret: c.Secret || len(env.Secrets) > 0}
}

func (c *common) plan(ctx context.Context, env *resource.Env, m module, file, request string) (resource.Plan, error) {
	r := &run{common: c, voice: c.voice(env), module: m, file: file, request: request}
	if err := env.Recall(&r.last); r.last.Version > memoVersion {
		return resource.Plan{}, fmt.Errorf("the record of its last run has format %d, from a newer release of tend", r.last.Version)
	} else if err != nil {
		r.last = memo{}
	}
	env.SecretMemo = r.secret || r.last.Secret
	if c.Always || c.RefreshOnly {
		return r.unchecked(r.isTriggered()), nil
	}
	rehearsed, err := m.rehearse(ctx)
	switch {
	case errors.Is(err, errNoRehearsal):
		return r.unchecked(!r.isEcho()), nil
	case err != nil:
		return resource.Plan{}, err
	case len(rehearsed.changes) == 0:
		return r.told(rehearsed), r.remember(memo{})
	case r.last.Futile && r.last.Runs >= mostRuns && r.isUndisturbed():
		return resource.Plan{}, fmt.Errorf("after %d runs, tend has stopped trying: %w", mostRuns, r.restless(rehearsed))
	}
	return resource.Plan{Changes: r.shown(rehearsed.changes), Attempt: r.repair}, nil
}

func (r *run) told(a answer) resource.Plan {
	return resource.Plan{Changes: r.shown(a.changes), Outputs: r.module.outputs(a.result)}
}

func (r *run) stamp() uint64 {
	if !r.env.Daemon {
		return 0
	}
	return stamp(r.seed, r.request, append([]string{r.file}, r.Watch...)...)
}

func (r *run) isUndisturbed() bool {
	return !r.env.Refresh && r.last.Stamp != 0 && r.last.Stamp == r.stamp()
}

func (r *run) era() uint64 {
	if !r.env.Daemon {
		return 0
	}
	return stamp(r.seed, fmt.Sprintln(r.request, r.eras.of(r.Watch)), r.file)
}

// isStillWoken reports whether an event led to this run, and only woken modules have written since the last.
func (r *run) isStillWoken() bool {
	return r.env.Internal.Noticed && !r.env.Refresh && r.last.Era != 0 && r.last.Era == r.era()
}

func (r *run) isTriggered() bool {
	return r.env.Refresh || r.Always && (r.env.First || len(r.Watch) > 0 && !r.isUndisturbed() && !r.isEcho())
}

// isEcho reports whether an event can only be of the writing of modules that events woke. The first
// echoes do earn a run, since someone else may have written while the module ran.
func (r *run) isEcho() bool {
	return !r.env.First && !r.env.DryRun && r.last.Runs >= mostRuns && r.isStillWoken()
}

func (r *run) remember(m memo) error {
	if r.env.SecretMemo = r.secret; m == (memo{}) {
		r.env.Memo = nil
		return nil
	}
	m.Version, m.Secret = memoVersion, r.secret
	return r.env.Remember(m)
}

// unchecked is the plan for a module that is not asked beforehand.
func (r *run) unchecked(due bool) (plan resource.Plan) {
	if r.last.Result != "" {
		plan.Outputs = r.module.outputs(r.last.Result)
	}
	if due {
		plan.Attempt = r.attempt
	}
	return plan
}

func (r *run) attempt(ctx context.Context) (resource.Plan, error) {
	runs := 1
	if r.isStillWoken() {
		runs += r.last.Runs
	}
	done, err := r.performUnasked(ctx)
	if err != nil {
		r.last.Version, r.last.Stamp, r.last.Era = memoVersion, 0, 0
		return resource.Plan{}, errors.Join(err, r.env.Remember(r.last))
	}
	if runs == mostRuns && len(done.changes) > 0 {
		r.env.Log.Warn("modules change a watched path each time that they run, so those events are taken to be their own", "runs", runs)
	}
	return r.told(done), r.remember(memo{Result: done.result, Stamp: r.stamp(), Era: r.era(), Runs: runs})
}

func (r *run) performUnasked(ctx context.Context) (answer, error) {
	if r.env.Internal.Noticed {
		defer r.eras.woken(r.Watch)()
	}
	return r.module.perform(ctx)
}

// repair follows a rehearsal that found changes. Some are too gloomy, so the real run has the last word.
func (r *run) repair(ctx context.Context) (resource.Plan, error) {
	runs := 1
	if r.last.Futile && r.isUndisturbed() {
		runs += r.last.Runs
	}
	done, err := r.module.perform(ctx)
	if err != nil {
		return resource.Plan{}, err
	}
	if len(done.changes) > 0 {
		after, err := r.module.rehearse(ctx)
		switch {
		case errors.Is(err, errNoRehearsal):
		case err != nil:
			return resource.Plan{}, fmt.Errorf("in the check after its changes: %w", err)
		case len(after.changes) > 0:
			return resource.Plan{}, errors.Join(r.restless(after), r.remember(memo{Stamp: r.stamp(), Runs: runs, Futile: true}))
		default:
			// So the outputs do not change at the next check.
			done.result = after.result
		}
	}
	return r.told(done), r.remember(memo{})
}

func (r *run) restless(a answer) error {
	change := r.shown(a.changes)[0]
	return fmt.Errorf("still wrong after it was applied (%s %s); a module that reports a change each time needs always = true or refresh_only = true",
		change.Field, change.To)
}
