package safefile

import (
	"context"
	"slices"

	"tend/internal/base/pathname"
	"tend/resource"
)

// IsScaffolding reports whether an earlier undo has had to leave a folder or a file that tend made.
func IsScaffolding(env *resource.Env, path string) bool {
	return env.Internal.Scaffolding != nil && env.Internal.Scaffolding.Has(path)
}

// LeaveScaffolding hands what an undo would remove, if it were empty, to the undos of those who still use it.
// It comes before the undo's last look: one that runs beside it then either has emptied it, or will hear of it.
func LeaveScaffolding(env *resource.Env, path string) {
	if env.Internal.Scaffolding != nil && !env.DryRun {
		env.Internal.Scaffolding.Leave(path)
	}
}

// MissingParents lists the folders that would be made on the way to a path.
func MissingParents(path string) (missing []string) {
	for {
		path, _ = split(path)
		if typ, err := Found(path); err != nil || typ != Absent {
			return missing
		}
		missing = append(missing, path)
	}
}

// RemoveParents plans the removal of the empty folders above a path, of those that were made for it or are scaffolding.
func RemoveParents(ctx context.Context, env *resource.Env, path string, made []string) (resource.Plan, error) {
	p, _ := decodePrior(nil)
	for _, folder := range made {
		p.Entries[raw{folder}] = &saved{Type: Absent, Parent: true}
	}
	return (&restorer{prior: p, env: env, root: path}).planAll(ctx)
}

// inherit has the scaffolding that the resource found count as made by it.
func (r *restorer) inherit() {
	seen, paths := map[string]bool{}, append(slices.Clip(r.former), r.root)
	for at := range r.Entries {
		paths = append(paths, at.text)
	}
	for _, at := range paths {
		for ; !seen[at]; at, _ = split(at) {
			if seen[at] = true; r.Entries[raw{at}] == nil && IsScaffolding(r.env, at) && !claims(r.env, at) {
				r.Entries[raw{at}] = &saved{Type: Absent, Parent: true}
			}
		}
	}
}

// dropScaffolding keeps what has gone from being taken for what a later undo puts in its place.
func (r *restorer) dropScaffolding() {
	for _, at := range r.paths {
		if !r.env.DryRun && IsScaffolding(r.env, at) && !claims(r.env, at) {
			if typ, err := Found(at); err == nil && typ == Absent {
				r.env.Internal.Scaffolding.Drop(at)
			}
		}
	}
}

// wasScaffolding reports whether what the resource saved at a path was an empty thing of tend's own making.
func (r *restorer) wasScaffolding(ctx context.Context, at string, was *saved, found info) bool {
	if was.Type == Absent || !IsScaffolding(r.env, at) {
		return false
	}
	if was.Type == File && was.Shallow {
		return found.typ == File && found.size == 0
	} else if was.Type == File {
		content, err := was.content(r.env).open(ctx)
		if err != nil {
			return false // The restore meets the same fault.
		}
		defer content.close()
		return content.info.size == 0
	}
	returns := func(other string) bool {
		saved := r.Entries[raw{other}]
		return other != at && pathname.Within(other, at) && saved.Type != Absent && !saved.Shallow && !r.gone[other]
	}
	return was.Type == Folder && (!was.Shallow || found.typ == Folder) && !slices.ContainsFunc(r.paths, returns)
}
