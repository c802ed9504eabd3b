package safefile

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"tend/resource"
)

// Tree is a directory together with what should be beneath it.
type Tree struct {
	// Entry is the directory itself. If it is Absent, all beneath it goes too.
	Entry
	// Source is a directory whose entries are copied.
	Source string
	// Recurse gives the directory's Attrs to all beneath it.
	Recurse bool
	// Purge removes what neither the program nor Source accounts for.
	Purge bool
}

// Plan compares the host with t, and changes nothing.
func (t *Tree) Plan(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	w := t.walker(env)
	err := w.run(ctx)
	plan := resource.Plan{Changes: w.list.done()}
	if err == nil && len(plan.Changes) > 0 {
		plan.Apply = func(ctx context.Context) error {
			w := t.walker(env)
			w.mend = true
			return w.run(ctx)
		}
	}
	return plan, err
}

// Tree records all that t covers now. Without its source that cannot be told.
func (s *Snapshot) Tree(ctx context.Context, t *Tree) error {
	if err := s.Entry(ctx, &t.Entry); err != nil {
		return err
	}
	w := t.walker(s.env)
	w.snapshot, w.rules.purge = s, t.Purge
	return w.run(ctx)
}

func (t *Tree) walker(env *resource.Env) *walker {
	return &walker{
		tree: t, env: env, list: changeList{root: t.Path}, linked: map[inode][]string{},
		rules: rules{recurse: t.Recurse, purge: t.Purge && env.Internal.MayPurge},
	}
}

func (w *walker) run(ctx context.Context) error {
	source, err := w.tree.openSource()
	if err != nil {
		return err
	}
	defer source.close()
	parent, name, found, err := locate(w.tree.Path)
	if err == nil && parent == nil && w.mend && w.tree.Type == Folder {
		above, _ := split(w.tree.Path)
		parent, err = makeDirs(above, Mode{}, true)
	}
	defer parent.close()
	switch {
	case err != nil:
		return err
	case w.tree.Type == Folder:
		err = w.folder(ctx, parent, name, &w.tree.Entry, source, w.rules)
	case found.typ != Absent:
		err = w.absent(ctx, parent, name, found)
	}
	w.refuseLinked()
	if w.unsynced && parent != nil {
		w.note(w.sync(parent, name))
	}
	return firstOf(append([]error{err}, w.errs...))
}

// openSource gives nil for a tree without one.
func (t *Tree) openSource() (*dir, error) {
	if t.Source == "" {
		return nil, nil
	}
	source, err := openDir(t.Source)
	if is(err, unix.ENOENT) {
		err = resource.Missing(err)
	}
	if err == nil && t.overlaps(source) {
		source.close()
		err = fmt.Errorf("through a link, %s holds %s or lies within it", t.Source, t.Path)
	}
	if err != nil {
		return nil, fmt.Errorf("source: %w", err)
	}
	return source, nil
}

// overlaps reports whether the tree would be copied into itself, or purge its own source.
func (t *Tree) overlaps(source *dir) bool {
	origin, err := source.describe()
	if err != nil {
		return false // the walk meets the same fault
	}
	parent, _, root, _ := locate(t.Path)
	for above := t.Path; parent == nil && above != "/"; {
		above, _ = split(above)
		parent, _ = openDir(above)
	}
	defer parent.close()
	return source.liesIn(root) || parent.liesIn(origin)
}

// absent removes the whole tree or nothing of it.
func (w *walker) absent(ctx context.Context, parent *dir, name string, found info) error {
	if found.mountRoot {
		return fmt.Errorf("%s is a mount point, which is never removed", w.tree.Path)
	}
	trial := w
	if w.mend {
		trial = w.tree.walker(w.env)
	}
	stays, err := trial.remove(ctx, parent, name, found)
	if err == nil && stays == "" && w.mend {
		stays, err = w.remove(ctx, parent, name, found)
	}
	if err == nil && stays != "" {
		err = fmt.Errorf("%s is not removed, because %s", w.tree.Path, stays)
	}
	return err
}

// sync flushes the tree's filesystem, which is its parent's once the tree is gone.
func (w *walker) sync(parent *dir, name string) error {
	if w.tree.Type == Absent {
		name = "."
	}
	return parent.flush(name, unix.Syncfs)
}
