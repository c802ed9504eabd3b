package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tend/internal/host/command"
	"tend/resource"
)

// mostRuns bounds the runs in a row that changes to watched paths can earn.
// Nothing tells the command's own changes from anyone else's, but that they never stop.
const mostRuns = 3

// run is one check of a spec, and what may follow from it.
type run struct {
	*spec
	env    *resource.Env
	secret bool
}

func (r *run) apply(ctx context.Context) error {
	before, err := r.fingerprint(ctx)
	if err != nil {
		return resource.Untouched(err)
	}
	for runs := 1; ; runs++ {
		result, err := r.runCommand(ctx)
		if err != nil {
			if runs == 1 && command.IsMissing(err) {
				return resource.Untouched(err)
			}
			return err
		}
		after, err := r.fingerprint(ctx)
		changed := err == nil && after != before
		if changed && runs == mostRuns {
			r.env.Log.Warn("a watched path changed during each run, so the command is taken to change it itself", "runs", runs)
			before, changed = after, false
		}
		if changed {
			changed, err = r.allowed(ctx)
		}
		if err := errors.Join(r.remember(result, before), err); err != nil {
			return err
		}
		if !changed {
			if len(r.Watch) > 0 {
				r.justRan.Store(r.env.ID, nil)
			}
			return nil
		}
		before = after
	}
}

func (r *run) runCommand(ctx context.Context) (command.Result, error) {
	invocation := r.invocation(r.Run)
	if r.Stdin != nil {
		invocation.Stdin = strings.NewReader(*r.Stdin)
	}
	result, err := r.execute(ctx, "run", invocation)
	if err != nil {
		return result, err
	}
	if !slices.Contains(r.Returns, result.Code) {
		status := result.Status()
		if !slices.Equal(r.Returns, []int{0}) {
			status += ", which returns does not list"
		}
		return result, r.explain(result, errors.New(status))
	}
	if result.Cut {
		r.env.Log.Warn("the command's output is over the limit, so its middle is cut", "limit", command.DefaultLimit)
	}
	return result, nil
}

// execute runs the command of a field. It fails unless the command reaches an
// exit code: a guard that was killed has not answered.
func (r *run) execute(ctx context.Context, field string, invocation command.Spec) (command.Result, error) {
	result, err := command.Run(ctx, invocation)
	switch {
	case err != nil:
		return result, r.explain(result, r.describeError(field, err))
	case result.Signal != 0:
		return result, r.explain(result, fmt.Errorf("%s: %s", field, result.Status()))
	}
	return result, nil
}
