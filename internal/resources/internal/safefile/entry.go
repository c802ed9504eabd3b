// Package safefile is how every kind reads and changes files.
//
// An Entry says what should be at a path, and plans the way there. A Tree does
// the same for what is beneath a directory. A Snapshot records what they are
// about to change, and Restore plans the way back.
//
// Writes are atomic, and durable unless an Entry says otherwise. All work is
// done relative to directory descriptors: the last name of a path is never
// followed, and a link before it only if it cannot lend our rights to another user.
// Package safepath decides that.
package safefile

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"tend/internal/host/account"
	"tend/internal/host/safepath"
	"tend/resource"
)

// ErrNotEmpty is the answer to a directory that is in the way and holds something.
var ErrNotEmpty = errors.New("a directory that is not empty")

// Entry is what should be at a path.
type Entry struct {
	// Path is absolute and clean. Missing parents are created.
	Path string
	Type Type
	Attrs
	// Target is where a Link points.
	Target string
	// Content is what a File holds. Without it, a missing file is created empty.
	Content Content
	// Secret content is never shown, and a new file for it is private.
	Secret bool
	// HideDiff keeps the content from being shown, as when the old one was secret.
	HideDiff bool
	// Validate must accept new content before it is put in place. See ValidateCommand.
	Validate resource.Command
	// AlsoValidate lists further such commands, for content that several resources have a part in.
	AlsoValidate []resource.Command
	// Original, if set, is what Content was derived from. A file that is no longer that gives ErrChanged.
	Original *Original
	// Backup keeps the content that is replaced or removed under Env.StateDir.
	Backup bool
	// Volatile changes are not synced to disk.
	Volatile bool
	// Accounts, if set, saves looking up the same names for change after change.
	Accounts *account.Cache

	// incidental marks a folder that a Tree has only come upon, and would not make again.
	incidental bool
	// earlier is set by an undo, for what a new inode takes beyond Attrs.
	earlier *saved
}

// Batch is the batch in which the Steps of Plan are committed together.
func Batch() resource.Batch { return resource.Batch{Key: "files", Limit: 1000} }

// Plan compares the host with e, and changes nothing. A plan with changes has
// a Step, for a resource that is scheduled in Batch; see Alone for the others.
func (e *Entry) Plan(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	above, name := split(e.Path)
	parent, err := openDir(above)
	defer parent.close()
	switch {
	case err == nil, is(err, unix.ENOENT), is(err, unix.ENOTDIR) && e.Type == Absent:
	case is(err, unix.ENOTDIR):
		// An earlier resource may put a directory there.
		return resource.Plan{Changes: []resource.Change{stateChange(Absent, e.Type)}}, resource.Missing(err)
	default:
		return resource.Plan{}, err
	}
	s, changes, err := e.compare(ctx, env, parent, name)
	if err == nil && env.First && e.Type != Folder && parent.abandoned(tempName(name), false) {
		changes = append(changes, sweepChange())
		s.sweep = true
	}
	if err != nil || len(changes) == 0 {
		return resource.Plan{Changes: changes}, err
	}
	due := s // only a plan with changes pays for the allocation
	return resource.Plan{Changes: changes, Step: &due}, nil
}

func sweepChange() resource.Change {
	return resource.Change{Field: "temporary file", From: "left by a crash", To: string(Absent)}
}

// Sweep plans the removal of what a crash has left of a write to path, for a
// resource that has nothing to write there now. Entry.Plan sees to that itself.
func Sweep(path string) resource.Plan {
	abandoned := func(remove bool) bool {
		parent, name, _, err := locate(path)
		defer parent.close()
		return err == nil && parent.abandoned(tempName(name), remove)
	}
	if !abandoned(false) {
		return resource.Plan{}
	}
	return resource.Plan{Changes: []resource.Change{sweepChange()}, Apply: func(context.Context) error {
		abandoned(true) // One that cannot go does no harm, and the next start tries again.
		return nil
	}}
}

// Alone turns a plan's Step into an Apply.
func Alone(plan resource.Plan) resource.Plan {
	if step := plan.Step; step != nil {
		plan.Step = nil
		plan.Apply = func(ctx context.Context) error { return step.ApplyAll(ctx, []resource.Step{step})[0] }
	}
	return plan
}

// Enforce plans e and applies the plan, as one step of another plan's Apply.
func (e *Entry) Enforce(ctx context.Context, env *resource.Env) error {
	plan, err := e.Plan(ctx, env)
	if err != nil || len(plan.Changes) == 0 {
		return err
	}
	return Alone(plan).Apply(ctx)
}

// Found tells what is at an absolute path, without following its last name.
func Found(path string) (Type, error) {
	parent, _, found, err := locate(path)
	parent.close()
	return found.typ, err
}

// locate opens the directory of path and describes the entry there. The directory is nil if there is none.
func locate(path string) (parent *dir, name string, found info, err error) {
	above, name := split(path)
	if parent, err = openDir(above); err == nil || is(err, unix.ENOENT, unix.ENOTDIR) {
		found, err = parent.stat(name)
	}
	return parent, name, found, err
}

// IsDetour reports whether path is a link to a directory that root or we have
// made, as /lib is on many systems. Replacing one would hide all behind it.
func IsDetour(path string) bool {
	parent, _, found, err := locate(path)
	parent.close()
	if err != nil || found.typ != Link || !safepath.Trusted(found.uid) {
		return false
	}
	behind, err := openDir(path)
	behind.close()
	return err == nil
}
