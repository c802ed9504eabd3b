package pkg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tend/internal/model/core"
	"tend/resource"
)

// refreshPause keeps a name that stays unknown from fetching the index on every retry.
const refreshPause = time.Minute

// step is one package's share of a batch.
type step struct {
	*pkg
	env    *resource.Env
	system *system

	todo work
	// touched is set once the package may have changed.
	touched bool
	err     error
}

// ApplyAll makes as few transactions as it can, and lets each package fail alone.
func (*step) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	batches := map[*system]*batch{}
	for _, each := range steps {
		s := each.(*step)
		if batches[s.system] == nil {
			batches[s.system] = &batch{system: s.system, env: s.env}
		}
		batches[s.system].steps = append(batches[s.system].steps, s)
	}
	for _, b := range batches {
		fail(b.steps, b.exclusively(ctx, b.env, b.steps[0].LockTimeout, func() error { return b.apply(ctx) }))
	}
	errs := make([]error, len(steps))
	for i, each := range steps {
		s := each.(*step)
		if errs[i] = s.err; s.err != nil && !s.touched {
			errs[i] = resource.Untouched(s.err)
		}
	}
	return errs
}

// fail gives err, if there is one, to the steps that have none yet.
func fail(steps []*step, err error) {
	for _, s := range steps {
		if s.err == nil {
			s.err = err
		}
	}
}

func filter(steps []*step, keep func(*step) bool) []*step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return !keep(s) })
}

// batch is the steps of one package manager.
type batch struct {
	*system
	env   *resource.Env
	steps []*step
	// refreshErr may explain why a package is unknown.
	refreshErr error
	renewed    bool
}

func (b *batch) apply(ctx context.Context) error {
	if err := b.resume(ctx); err != nil {
		// The package that broke it may be one that this batch removes.
		b.env.Log.Warn("an interrupted transaction could not be finished", "error", err)
	}
	if !b.hasIndex() && slices.ContainsFunc(b.steps, func(s *step) bool { return !s.removes() }) {
		_, b.refreshErr = b.refreshIndex(ctx, b.env, 0)
	}
	b.mendDependencies(ctx)
	b.unfinished(ctx, b.steps)
	released := filter(b.steps, func(s *step) bool { return s.err == nil && s.todo.found.held && s.Held != nil })
	b.hold(ctx, released, false)
	groups := map[manner][]*step{}
	for _, s := range b.unfinished(ctx, b.steps) {
		m := s.manner(s.todo.verb)
		groups[m] = append(groups[m], s)
	}
	for _, m := range slices.SortedFunc(maps.Keys(groups), manner.compare) {
		b.transact(ctx, m, groups[m])
	}
	b.settleHolds(ctx, released)
	return nil
}

// mendDependencies installs what a half-installed package lacks, without which apt does nothing at all.
func (b *batch) mendDependencies(ctx context.Context) {
	isTorn := func(s *step) bool { return !s.removes() && s.todo.found.onDisk() && s.todo.found.condition != working }
	due := b.unfinished(ctx, b.steps)
	if !slices.ContainsFunc(due, isTorn) || b.vet(ctx, manner{verb: install}, filter(due, isTorn)) == nil {
		return
	}
	removed, err := b.simulate(ctx, transaction{manner: manner{verb: mend}})
	if err == nil && len(removed) == 0 {
		err = b.commit(ctx, transaction{manner: manner{verb: mend}})
	}
	if err != nil {
		b.env.Log.Warn("broken dependencies could not be mended", "error", err)
	}
}

// unfinished looks at the steps again, and gives those that still need a transaction.
func (b *batch) unfinished(ctx context.Context, steps []*step) []*step {
	return filter(steps, func(s *step) bool {
		if s.err == nil {
			s.todo, s.err = s.compare(context.WithoutCancel(ctx), b.system)
		}
		return s.err == nil && s.todo.verb != noVerb
	})
}

// transact runs one transaction for all the steps that can be done.
func (b *batch) transact(ctx context.Context, m manner, steps []*step) {
	if steps = b.unfinished(ctx, steps); len(steps) == 0 {
		return
	}
	if err := b.vet(ctx, m, steps); err != nil {
		if b.renewIndex(ctx, m) {
			steps = b.sift(ctx, m, nil, steps)
		} else {
			steps = b.divide(ctx, m, nil, steps, err)
		}
	}
	b.execute(ctx, m, steps)
}

// renewIndex refreshes the index, which may be why an installation fails, and reports whether it did.
func (b *batch) renewIndex(ctx context.Context, m manner) bool {
	if m.verb >= remove || b.renewed || ctx.Err() != nil {
		return false
	}
	tried, err := b.refreshIndex(ctx, b.env, refreshPause)
	if tried {
		b.renewed, b.refreshErr = true, err
	}
	return tried
}

// sift adds to accepted those of the steps that can be done with them, and fails the others.
func (b *batch) sift(ctx context.Context, m manner, accepted, steps []*step) []*step {
	together := slices.Concat(accepted, steps)
	if err := b.vet(ctx, m, together); err != nil {
		return b.divide(ctx, m, accepted, steps, err)
	}
	return together
}

// divide is sift for steps that are known to fail together, with cause.
func (b *batch) divide(ctx context.Context, m manner, accepted, steps []*step, cause error) []*step {
	if len(steps) == 1 || ctx.Err() != nil {
		fail(steps, errors.Join(cause, b.refreshErr))
		return accepted
	}
	half := len(steps) / 2
	return b.sift(ctx, m, b.sift(ctx, m, accepted, steps[:half]), steps[half:])
}

// vet says why a transaction cannot be done, or must not be.
func (b *batch) vet(ctx context.Context, m manner, steps []*step) error {
	removed, err := b.simulate(ctx, transactionOf(m, steps))
	if err != nil {
		return err
	}
	return b.mayRemove(ctx, b.env, removed)
}

// mayRemove says why one of the packages must stay.
func (s *system) mayRemove(ctx context.Context, env *resource.Env, names []string) error {
	have, err := s.inventory(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		switch {
		case have.packages[name].essential:
			return fmt.Errorf("that would remove %s, which is essential to the system", name)
		case isWanted(env, name, have):
			return fmt.Errorf("that would remove %s, which the program declares", name)
		}
	}
	return nil
}

// isWanted reports whether the program declares a package, with its architecture or without.
func isWanted(env *resource.Env, name string, have *inventory) bool {
	spellings := []string{name, name + ":" + have.native}
	for _, architecture := range rpmArchitectures() {
		if have.packages[name+architecture].onDisk() {
			spellings = append(spellings, name+architecture)
		}
	}
	return slices.ContainsFunc(spellings, func(name string) bool { return core.Wants(env, packageClaim(name)) })
}

// execute commits a transaction. If it fails, what counts is how each package has fared.
func (b *batch) execute(ctx context.Context, m manner, steps []*step) {
	if fail(steps, ctx.Err()); len(steps) == 0 || ctx.Err() != nil {
		return
	}
	before, err := b.inventory(ctx)
	if err != nil {
		fail(steps, err)
		return
	}
	err = b.commit(ctx, transactionOf(m, steps))
	after := b.account(ctx, before, steps)
	if err == nil {
		return
	}
	left := b.unfinished(ctx, steps)
	switch {
	case len(left) == 0:
		b.env.Log.Warn("the packages are as declared, but their transaction reported a failure", "error", err)
	case before == after && b.renewIndex(ctx, m):
		// The mirror may no longer have the files that the old index named.
		b.execute(ctx, m, b.sift(ctx, m, nil, left))
	case len(steps) == 1:
		fail(left, err)
	default:
		half := (len(left) + 1) / 2
		b.transact(ctx, m, left[:half])
		b.transact(ctx, m, left[half:])
	}
}

// account marks the steps whose packages a transaction changed, and logs what else it removed.
func (b *batch) account(ctx context.Context, before *inventory, steps []*step) *inventory {
	after, err := b.inventory(context.WithoutCancel(ctx))
	named := map[string]bool{}
	for _, s := range steps {
		named[s.Name] = true
		s.touched = s.touched || err != nil || before.packages[s.Name].differs(after.packages[s.Name])
	}
	if err != nil {
		return nil
	}
	var others []string
	for name, was := range before.packages {
		if was.onDisk() && !after.packages[name].onDisk() && !named[name] && !was.alias {
			others = append(others, name)
		}
	}
	if slices.Sort(others); len(others) > 0 {
		b.env.Log.Warn("other packages had to be removed", "packages", strings.Join(others, " "))
	}
	return after
}

// settleHolds sets the declared holds, and puts back those that were released for a change that failed.
func (b *batch) settleHolds(ctx context.Context, released []*step) {
	b.unfinished(ctx, b.steps)
	b.hold(ctx, filter(b.steps, func(s *step) bool {
		if s.err != nil {
			return slices.Contains(released, s)
		}
		return s.Held != nil && *s.Held && !s.todo.found.held
	}), true)
}

func (b *batch) hold(ctx context.Context, steps []*step, held bool) {
	if len(steps) == 0 {
		return
	}
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.Name
	}
	fail(steps, b.setHeld(ctx, names, held))
}

func transactionOf(m manner, steps []*step) transaction {
	t := transaction{manner: m}
	for _, s := range steps {
		t.targets = append(t.targets, target{s.Name, s.Version})
	}
	return t
}
