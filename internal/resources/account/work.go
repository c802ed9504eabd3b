package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/host/account"
	"tend/internal/host/command"
	"tend/resource"
)

// scheduling puts all users and groups in one batch, so that the tools run one at a time.
var scheduling = resource.Scheduling{Batch: resource.Batch{Key: "accounts"}, Timeout: 30 * time.Minute}

// phase orders the work of a batch.
type phase int

const (
	// Removed users free their ids.
	removingUsers phase = iota
	// An id that is spoken for must be taken before the tools hand it to another account.
	takingIDs
	changing
	// A group can go only once it is nobody's primary group.
	removingGroups
)

type action func(context.Context) error

// work is how one account differs from what is wanted, and the actions that mend it.
type work struct {
	changes []resource.Change
	actions []action
	phase   phase
}

func (w *work) note(field, from, to string) {
	w.changes = append(w.changes, resource.Change{Field: field, From: style.Printable(from), To: style.Printable(to)})
}

func (w *work) noteList(field string, from, to []string) {
	w.note(field, cmp.Or(strings.Join(from, ", "), "(none)"), strings.Join(to, ", "))
}

func (w *work) do(a action) { w.actions = append(w.actions, a) }

// comparison works out what an account needs, and changes nothing.
type comparison func(context.Context, *tables) (work, error)

// plan gives the plan for one account.
func (d *database) plan(ctx context.Context, compare comparison) (resource.Plan, error) {
	t, err := d.read(ctx)
	if err != nil {
		return resource.Plan{}, err
	}
	w, err := compare(ctx, t)
	if err != nil || len(w.changes) == 0 {
		return resource.Plan{Changes: w.changes}, err
	}
	return resource.Plan{Changes: w.changes, Step: &accountStep{d, compare, w.phase}}, nil
}

type accountStep struct {
	db      *database
	compare comparison
	phase   phase
}

// ApplyAll carries out the steps one by one, in the order of their phases.
func (*accountStep) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	errs := make([]error, len(steps))
	for now := removingUsers; now <= removingGroups; now++ {
		for i, s := range steps {
			if s := s.(*accountStep); s.phase == now {
				errs[i] = s.apply(ctx)
			}
		}
	}
	return errs
}

// apply compares afresh, as earlier steps and other programs may have changed the files since the check.
func (s *accountStep) apply(ctx context.Context) error {
	t, err := s.db.settled(ctx)
	if err != nil {
		return resource.Untouched(err)
	}
	before := s.db.stat()
	w, err := s.compare(ctx, t)
	if err != nil {
		return resource.Untouched(err)
	}
	for _, act := range w.actions {
		if err := act(ctx); err != nil {
			if _, refused := errors.AsType[toolError](err); refused && s.db.stat() == before {
				return resource.Untouched(err)
			}
			return err
		}
	}
	return nil
}

// toolError is the failure of useradd or one of its relatives.
type toolError struct {
	error
	code int
}

func (e toolError) Unwrap() error { return e.error }

// tool gives the action that runs an account tool on the named account.
func tool(program, name string, options ...string) action {
	return func(ctx context.Context) error {
		return runTool(ctx, slices.Concat([]string{program}, options, []string{"--", name}), "")
	}
}

// toolTimeout bounds one tool, which may have a large home to move.
const toolTimeout = 20 * time.Minute

func runTool(ctx context.Context, argv []string, input string) error {
	if err := ctx.Err(); err != nil {
		return toolError{error: err}
	}
	// A tool that is cut off between two of its files leaves them at odds, so one that has begun may finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), toolTimeout)
	defer cancel()
	result, err := command.Run(ctx, command.Spec{Command: resource.Command{Argv: argv}, Stdin: strings.NewReader(input)})
	switch {
	case errors.Is(err, command.ErrNoProgram):
		return toolError{error: fmt.Errorf("%w; it comes with the package passwd or shadow-utils", err)}
	case err != nil || result.Code != 0:
		return toolError{fmt.Errorf("%s: %w", argv[0], cmp.Or(err, result.Err())), result.Code}
	}
	return nil
}

// create gives the action that runs useradd or groupadd. They refuse a name
// that a directory has, in words that would puzzle one who looks in /etc.
func create(program, name string, options ...string) action {
	const nameInUse = 9
	return func(ctx context.Context) error {
		err := tool(program, name, options...)(ctx)
		if failure, ok := errors.AsType[toolError](err); ok && failure.code == nameInUse {
			return fmt.Errorf("the name is taken by an account that is not local, as in LDAP, and tend manages only local ones: %w", err)
		}
		return err
	}
}

// asMissing marks the lack of an account as something that an earlier resource may mend.
func asMissing(field string, err error) error {
	if err = fmt.Errorf("%s: %w", field, err); errors.Is(err, account.ErrUnknown) {
		return resource.Missing(err)
	}
	return err
}
