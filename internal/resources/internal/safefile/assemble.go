package safefile

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"tend/internal/host/litter"
	"tend/resource"
)

// Assemble makes a directory appear at path whole or not at all. fill builds
// it beside its place, at the path it is given. Whatever has come to be at path meanwhile stays.
func Assemble(ctx context.Context, env *resource.Env, path string, fill func(staged string) error) (err error) {
	above, name := split(path)
	parent, err := makeDirs(above, Mode{}, true)
	if err != nil {
		return err
	}
	defer parent.close()
	temp := tempName(name)
	discard := func() error {
		leftover := Tree{Entry: Entry{Path: parent.join(temp), Type: Absent}}
		plan, err := leftover.Plan(context.WithoutCancel(ctx), env)
		if err != nil || plan.Apply == nil {
			return err
		}
		return plan.Apply(context.WithoutCancel(ctx))
	}
	if err := discard(); err != nil {
		return err
	}
	litter.Note(ctx, parent.join(temp))
	litter.Sync(ctx)
	defer func() { err = errors.Join(err, discard()) }()
	if err := fill(parent.join(temp)); err != nil {
		return failed("create", path, err)
	}
	if found, err := parent.stat(name); err != nil || found.typ != Absent {
		return err
	}
	if err := unix.Renameat(parent.fd, temp, parent.fd, name); err != nil {
		return failed("create", path, err)
	}
	return parent.flush(".", fsync)
}
