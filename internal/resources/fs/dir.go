package fs

import (
	"context"
	"errors"
	"fmt"

	"tend/internal/base/pathname"
	"tend/internal/model/core"
	"tend/internal/resources/internal/ownership"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

type dir struct {
	Path  string `tend:"path,name,path" doc:"The directory's absolute path."`
	State string `tend:"state" enum:"present,absent" doc:"Whether the directory exists. One that is not empty is removed only with recurse or purge."`
	Mode  string `tend:"mode" doc:"Permissions, in octal (\"0750\") or as chmod spells them (\"u=rwx,g=rx,o=\"). Unset, a new directory gets 0755, and an existing one keeps its own."`
	ownership.Fields
	Source  string `tend:"source,source" doc:"A directory whose files, links and subdirectories are copied in. The copy follows it as it changes."`
	Recurse bool   `tend:"recurse" doc:"Give the owner, group and mode to everything beneath, too."`
	Purge   bool   `tend:"purge" doc:"Remove everything beneath that neither the program nor the source accounts for."`
}

func (d *dir) Validate() error {
	var fault error
	switch {
	case d.Path == "/" && d.State == absent:
		fault = resource.Invalid("state", "/ is never removed")
	case d.Path == "/" && d.Purge:
		fault = resource.Invalid("purge", "/ is never purged")
	case d.Path == "/" && d.Recurse:
		fault = resource.Invalid("recurse", "is refused for /")
	case d.Source != "" && (pathname.Within(d.Source, d.Path) || pathname.Within(d.Path, d.Source)):
		fault = resource.Invalid("source", "must neither hold the directory nor lie within it")
	}
	return errors.Join(fault, ownership.ValidateMode(d.Mode), d.Faults())
}

func (d *dir) copies() bool { return d.Source != "" && d.State == present }

// deep reports whether the resource reaches beneath the directory.
func (d *dir) deep() bool { return d.copies() || d.Recurse || d.Purge }

func (d *dir) Relations() resource.Relations {
	r := relations(d.Path, d.State, &d.Fields)
	r.Tree = d.deep()
	if d.Purge && !r.Absent {
		r.Owns = append(r.Owns, core.Undeclared(d.Path))
	}
	if !r.Absent {
		// The mode and owner are meant for what is mounted there, not for what that hides.
		r.Follows = append(r.Follows, core.Mount(d.Path))
	}
	if d.copies() {
		r.Needs = append(r.Needs, resource.Path(d.Source))
	}
	return r
}

func (d *dir) Watches() []resource.Watch {
	own := resource.Watch{Path: d.Path}
	if d.deep() {
		own.Scope = resource.Tree
	} else if d.State == absent {
		own.Scope = resource.Children // it can go once it is empty
	}
	if d.copies() {
		return []resource.Watch{own, {Path: d.Source, Scope: resource.Tree, Follow: true}}
	}
	return []resource.Watch{own}
}

func (d *dir) Scheduling() resource.Scheduling {
	if d.deep() {
		return resource.Scheduling{Slow: true}
	}
	return resource.Scheduling{Batch: safefile.Batch()}
}

func (d *dir) tree() *safefile.Tree {
	if d.State == absent {
		return &safefile.Tree{Entry: safefile.Entry{Path: d.Path, Type: safefile.Absent}}
	}
	return &safefile.Tree{
		Entry:  safefile.Entry{Path: d.Path, Type: safefile.Folder},
		Source: d.Source, Recurse: d.Recurse, Purge: d.Purge,
	}
}

func (d *dir) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	if err := d.obstacle(); err != nil {
		return resource.Plan{}, err
	}
	tree := d.tree()
	if d.deep() {
		return d.Plan(ctx, env, &tree.Entry, d.Mode, tree.Plan)
	}
	plan, err := d.Plan(ctx, env, &tree.Entry, d.Mode, tree.Entry.Plan)
	if errors.Is(err, safefile.ErrNotEmpty) {
		// The resources before this one may be about to empty it.
		plan.Changes = []resource.Change{{Field: "state", From: string(safefile.Folder), To: absent}}
		err = resource.Missing(fmt.Errorf("%s is not empty; recurse = true removes it with all that it holds", d.Path))
	}
	return plan, err
}

func (d *dir) obstacle() error {
	if d.State == absent {
		return onlyRemove(d.Path, safefile.Folder)
	}
	if safefile.IsDetour(d.Path) {
		return fmt.Errorf("%s is a symlink to a directory; manage the directory that it leads to, or remove the link", d.Path)
	}
	return nil
}

func (d *dir) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	if err := d.obstacle(); err != nil {
		return nil, err
	}
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error {
		tree := d.tree()
		if !d.deep() {
			return s.Entry(ctx, &tree.Entry)
		}
		if !env.Internal.Imminent {
			return s.Tree(ctx, tree)
		}
		// What is about to change depends on the owner and the mode.
		_, err := d.Plan(ctx, env, &tree.Entry, d.Mode, func(ctx context.Context, _ *resource.Env) (resource.Plan, error) {
			return resource.Plan{}, s.Tree(ctx, tree)
		})
		return err
	})
}

// Extend covers what the source has gained. Strays are drift, and there may be no end of them.
func (d *dir) Extend(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	if !d.copies() {
		return earlier, nil
	}
	tree := d.tree()
	tree.Recurse, tree.Purge = false, false
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error { return s.Tree(ctx, tree) })
}

func (d *dir) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return safefile.RestoreTree(ctx, env, d.Path, prior)
}
