package fetch

import (
	"context"
	"fmt"
	"slices"

	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// switchTo brings the files to a commit. git writes them in place, and leaves
// them cut short on a full disk, so after a failure the earlier ones are put back.
func (g *git) switchTo(ctx context.Context, have tree, commit string) error {
	if err := g.restore(ctx, have.deleted); err != nil || have.head == commit && len(have.changed) == 0 {
		return err
	}
	list := []string{"diff-tree", "-r", "-t", "-z", "--name-only", "--no-renames", have.head, commit}
	if have.head == "" {
		list = []string{"ls-tree", "-r", "-t", "-z", "--name-only", commit}
	}
	differing, err := g.run(ctx, list...)
	if err != nil {
		return err
	}
	safety := "--no-overwrite-ignore"
	if g.Force {
		safety = "--force"
	}
	written, err := g.writeWhole(ctx, slices.Concat(splitNames(differing), have.changed), "checkout", "--quiet", safety, "--detach", commit, "--")
	if err == nil {
		return g.runToEnd(ctx, "update-ref", keptRef, commit)
	}
	if len(written) > 0 && have.head != "" {
		if backErr := g.goBack(context.WithoutCancel(ctx), have, written); backErr != nil {
			return fmt.Errorf("%w\nthe earlier files are not all back: %w", err, backErr)
		}
	}
	if len(have.deleted)+len(have.changed) == 0 {
		return resource.Untouched(err)
	}
	return err
}

// goBack follows a failed checkout, which may have moved the index and HEAD all the same. written is sorted.
func (g *git) goBack(ctx context.Context, have tree, written []string) error {
	head := []string{"update-ref", "--no-deref", "HEAD", have.head}
	if have.branch != "" {
		head = []string{"symbolic-ref", "HEAD", branchPrefix + have.branch}
	}
	if err := g.runAll(ctx, []string{"read-tree", "--reset", have.head}, head); err != nil {
		return err
	}
	deleted, err := g.run(ctx, "ls-files", "-z", "--deleted")
	if err != nil {
		return err
	}
	return g.restore(ctx, slices.DeleteFunc(splitNames(deleted), func(name string) bool {
		_, found := slices.BinarySearch(written, name)
		return !found
	}))
}

// restore writes files as the index has them.
func (g *git) restore(ctx context.Context, names []string) error {
	const namesPerCommand = 500
	for some := range slices.Chunk(names, namesPerCommand) {
		if _, err := g.writeWhole(ctx, some, append([]string{"checkout-index", "--index", "--force", "--"}, some...)...); err != nil {
			return err
		}
	}
	return nil
}

// writeWhole runs a command that may write or delete the names. If it fails, all that it
// touched is removed, and named: a missing file is put back later, but half a one passes for local work.
func (g *git) writeWhole(ctx context.Context, names []string, args ...string) (touched []string, err error) {
	root, err := safefile.OpenRoot(g.Path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	look := func(name string) (_ signature, isFolder bool) {
		found, err := root.Lstat(name)
		if err != nil {
			return signature{}, false
		}
		return signatureOf(found), found.IsDir()
	}
	before := map[string]signature{}
	for _, name := range names {
		before[name], _ = look(name)
	}
	if err = g.runToEnd(ctx, args...); err == nil {
		return nil, nil
	}
	// In this order a new link is gone before any name could lead through it.
	var made []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		if now, isFolder := look(name); isFolder && before[name] == (signature{}) {
			made = append(made, name)
		} else if !isFolder && now != before[name] {
			touched = append(touched, name)
			_ = root.Remove(name) // git may have deleted it
		}
	}
	for _, name := range slices.Backward(made) {
		_ = root.Remove(name) // it stays if others have put something in it
	}
	return touched, err
}
