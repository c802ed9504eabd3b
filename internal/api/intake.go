package api

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"tend/internal/deploy/gitfollow"
	"tend/internal/deploy/revision"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
)

const mostDiagnostics = 100

// Intake is the one way from a revision to a run, whether it was uploaded or comes from git.
type Intake struct {
	runs  deploy.Service
	shelf *revision.Shelf
	dir   string
	check func(ctx context.Context, dir string) error
	// turn is held while a revision is in dir.
	turn chan struct{}
}

// NewIntake takes a folder for itself, and a check of the program there that gives its faults as a diag.List.
func NewIntake(runs deploy.Service, shelf *revision.Shelf, dir string, check func(ctx context.Context, dir string) error) *Intake {
	return &Intake{runs: runs, shelf: shelf, dir: dir, check: check, turn: make(chan struct{}, 1)}
}

// Submit stores nothing unless the program checks.
func (i *Intake) Submit(ctx context.Context, submission gitfollow.Submission) (deploy.Run, error) {
	if err := i.examine(ctx, submission.Revision); err != nil {
		return deploy.Run{}, err
	}
	if err := i.shelf.Put(ctx, submission.Revision); err != nil {
		return deploy.Run{}, err
	}
	return i.runs.Submit(ctx, submission.Environment, submission.Revision.ID(), submission.Request, submission.Approve, submission.Act)
}

func (i *Intake) examine(ctx context.Context, program *revision.Revision) error {
	select {
	case i.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-i.turn }()
	// A crash may have left the last one.
	if err := os.RemoveAll(i.dir); err != nil {
		return err
	}
	defer os.RemoveAll(i.dir)
	if err := program.Unpack(i.dir); err != nil {
		return err
	}
	err := i.check(ctx, i.dir)
	if faults, ok := errors.AsType[diag.List](err); ok {
		return faulty("program", faults, i.dir)
	}
	return err
}

// faulty gives paths from the top of dir, where the submitter knows them.
func faulty(what string, faults diag.List, dir string) *Error {
	flat := faults[:min(len(faults), mostDiagnostics)].Flat()
	if dir != "" {
		shorten(flat, strings.NewReplacer(dir+string(filepath.Separator), "", dir, "."))
	}
	return &Error{Code: Faulty, Message: "the " + what + " does not check: " + flat[0].String(), Diagnostics: flat}
}

func shorten(faults []diag.Flat, paths *strings.Replacer) {
	for i := range faults {
		fault := &faults[i]
		fault.File, fault.Message, fault.Hint = paths.Replace(fault.File), paths.Replace(fault.Message), paths.Replace(fault.Hint)
		shorten(fault.Notes, paths)
	}
}
