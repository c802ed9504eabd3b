package safefile

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/host/account"
	"tend/internal/host/sealed"
	"tend/resource"
)

// Restore plans the way back to what Capture recorded for the resource at
// root. Paths that the program manages by now are left to their resources.
func Restore(ctx context.Context, env *resource.Env, root string, encoded resource.Prior) (resource.Plan, error) {
	return planRestore(ctx, env, root, nil, encoded, likeEntry)
}

// RestoreTree is Restore for the work of a Tree, and like that follows no link and crosses no mount.
func RestoreTree(ctx context.Context, env *resource.Env, root string, encoded resource.Prior) (resource.Plan, error) {
	return planRestore(ctx, env, root, nil, encoded, likeTree)
}

// RestoreRoot is Restore for work in a Root, and like that follows no link out of it, and crosses no mount.
// The same goes for the former ones, in which the resource has worked before.
func RestoreRoot(ctx context.Context, env *resource.Env, root string, former []string, encoded resource.Prior) (resource.Plan, error) {
	return planRestore(ctx, env, root, former, encoded, likeRoot)
}

func planRestore(ctx context.Context, env *resource.Env, root string, former []string, encoded resource.Prior, reach reach) (resource.Plan, error) {
	p, err := decodePrior(encoded)
	if err != nil {
		return resource.Plan{}, err
	}
	return (&restorer{prior: p, env: env, root: root, former: former, reach: reach}).planAll(ctx)
}

func (r *restorer) planAll(ctx context.Context) (resource.Plan, error) {
	r.gone = map[string]bool{}
	r.inherit()
	for at, was := range r.Entries {
		if at.text == r.root || !claims(r.env, at.text) {
			r.paths = append(r.paths, at.text)
		} else if was.Type == Absent && !was.Shallow {
			LeaveScaffolding(r.env, at.text)
		}
	}
	slices.Sort(r.paths)
	changes, err := r.plan(ctx)
	if err != nil {
		return resource.Plan{}, err
	}
	if len(changes) == 0 {
		r.dropScaffolding()
		return resource.Plan{}, nil
	}
	return resource.Plan{Changes: changes, Apply: r.apply}, nil
}

type restorer struct {
	prior
	env    *resource.Env
	root   string
	former []string
	reach  reach
	// paths has parents before their children.
	paths []string
	// gone holds the paths that the plan removes.
	gone map[string]bool
	// due lists what the plan restores, children first.
	due      []*Entry
	accounts account.Cache
}

func (r *restorer) plan(ctx context.Context) ([]resource.Change, error) {
	list, known := changeList{root: r.root}, barriers{}
	for _, at := range slices.Backward(r.paths) {
		entry, changes, err := r.compare(ctx, at, r.Entries[raw{at}], known)
		if err != nil {
			return nil, err
		}
		if len(changes) > 0 {
			r.due = append(r.due, entry)
			list.add(at, changes...)
		}
	}
	return list.done(), nil
}

func (r *restorer) compare(ctx context.Context, at string, was *saved, known barriers) (*Entry, []resource.Change, error) {
	if b := r.barrierTo(at, known); b.path != "" {
		// Behind one that stays, only content is worth a failure, which keeps its copy.
		if was.Type == Absent || was.Shallow || was.isSpecial() || b.stays && was.Copy == "" {
			return nil, nil, nil
		}
		return r.entry(at, was), []resource.Change{stateChange(Absent, was.Type)}, nil
	}
	parent, name, found, err := locate(at)
	defer parent.close()
	if err != nil {
		return nil, nil, err
	}
	if r.wasScaffolding(ctx, at, was, found) {
		if emptied, _ := r.emptied(parent, name, found); emptied || found.typ != Folder {
			was = &saved{Type: Absent}
		}
	}
	entry := r.entry(at, was)
	if was.Copy != "" {
		if err := sealed.Exists(entry.Content.source); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case was.Shallow && (found.typ != was.Type || found.typ == Absent), was.Parent && found.typ != Folder:
		return nil, nil, nil
	case was.isSpecial():
		return nil, nil, nil
	case found.typ == Folder && was.Type != Folder:
		emptied, err := r.emptied(parent, name, found)
		if err == nil && !emptied && was.Type == Absent {
			LeaveScaffolding(r.env, at)
			emptied, err = r.emptied(parent, name, found)
		}
		if err == nil && emptied {
			r.gone[at] = was.Type == Absent
			return entry, []resource.Change{stateChange(Folder, was.Type)}, nil
		}
		if err != nil || was.Type == Absent {
			return nil, nil, err // what others have put there stays
		}
	case was.Shallow:
		changes, err := r.compareShallow(ctx, entry, parent, name, found)
		return entry, changes, err
	}
	r.gone[at] = was.Type == Absent
	_, changes, err := entry.compare(ctx, r.env, parent, name)
	return entry, changes, err
}

// emptied reports whether the plan leaves nothing in a directory.
func (r *restorer) emptied(parent *dir, name string, found info) (bool, error) {
	if found.typ != Folder {
		return false, nil
	}
	sub, err := parent.enter(name, found)
	if err != nil {
		return false, err
	}
	defer sub.close()
	names, err := sub.names()
	stays := func(name string) bool { return !r.gone[sub.join(name)] }
	return !found.mountRoot && !slices.ContainsFunc(names, stays), err
}

func (r *restorer) entry(at string, was *saved) *Entry {
	entry := &Entry{Path: at, Type: was.Type, Target: was.Target.text, HideDiff: r.Secret, Accounts: &r.accounts, earlier: was}
	if was.Type != Absent {
		entry.Attrs = Attrs{Perm(was.Mode), Numeric(was.UID), Numeric(was.GID)}
	}
	if was.Copy != "" {
		entry.Content = was.content(r.env)
		// What was private before we came is not ours to show.
		entry.Secret = was.Mode&0o004 == 0
	}
	return entry
}

// apply removes from the leaves up, then restores the directories from the root down, and then all else at once.
func (r *restorer) apply(ctx context.Context) error {
	var removals, folders, rest []*Entry
	for _, entry := range r.due {
		switch entry.Type {
		case Absent:
			removals = append(removals, entry)
		case Folder:
			folders = append(folders, entry)
		default:
			rest = append(rest, entry)
		}
	}
	slices.Reverse(folders)
	var errs []error
	for _, entry := range slices.Concat(removals, folders) {
		if err := r.restore(ctx, entry); !is(err, unix.ENOTEMPTY) && !errors.Is(err, ErrNotEmpty) {
			errs = append(errs, err)
		}
	}
	return firstOf(append(errs, r.restore(ctx, rest...)))
}

func (r *restorer) restore(ctx context.Context, entries ...*Entry) error {
	var steps []*step
	var errs []error
	known := barriers{}
	for _, entry := range entries {
		if b := r.barrierTo(entry.Path, known); b.path != "" {
			errs = append(errs, failed("restore", entry.Path, b.err()))
			continue
		}
		parent, name, found, err := locate(entry.Path)
		if err == nil && (!entry.earlier.Shallow || found.typ == entry.Type) {
			var s step
			var changes []resource.Change
			if s, changes, err = entry.compare(ctx, r.env, parent, name); err == nil && len(changes) > 0 {
				steps = append(steps, &s)
			}
		}
		parent.close()
		errs = append(errs, err)
	}
	return errors.Join(firstOf(errs), commitAll(ctx, steps))
}
