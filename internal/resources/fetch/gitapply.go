package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"tend/internal/host/account"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// keptRef marks the commit that tend checked out, so that it is never taken for local work.
const keptRef = "refs/tend/checkout"

func refuseToLose(work string) error {
	return resource.Untouched(fmt.Errorf("%s; set force = true to discard that", work))
}

func (g *git) update(ctx context.Context, have tree, want resolution) error {
	if !have.isRepository {
		return g.clone(ctx, have, want)
	}
	if !g.Force && len(have.changed) > 0 {
		return refuseToLose("the checkout has local changes in " + listSome(have.changed))
	}
	if have.origin != g.remote() {
		if _, err := g.run(ctx, "config", "--local", "--replace-all", "--", "remote.origin.url", g.remote()); err != nil {
			return resource.Untouched(err)
		}
	}
	if err := g.obtain(ctx, want); err != nil {
		return resource.Untouched(err)
	}
	if !g.Force && have.head != "" && have.head != want.Commit {
		// A commit on a local branch stays on it.
		if err := g.refuseToLoseCommits(ctx, "HEAD", "--not", "--branches", want.Commit); err != nil {
			return err
		}
	}
	if err := g.switchTo(ctx, have, want.Commit); err != nil {
		return err
	}
	return g.finish(ctx, want)
}

// refuseToLoseCommits fails if the selection has a commit that did not come from the remote.
func (g *git) refuseToLoseCommits(ctx context.Context, selection ...string) error {
	args := append(append([]string{"rev-list", "--max-count=1"}, selection...), "--remotes", "--tags", "--glob=refs/tend/*", "--")
	own, err := g.run(ctx, args...)
	if own != "" {
		return refuseToLose("the checkout has the local commit " + short(own))
	}
	return err
}

// clone leaves nothing behind if it fails.
func (g *git) clone(ctx context.Context, have tree, want resolution) error {
	if have.exists && !have.isEmpty && !g.Force {
		return resource.Untouched(fmt.Errorf("%s is not empty, and is no checkout; set force = true to check out over what is there", g.Path))
	}
	if err := g.makeFolder(ctx, have); err != nil {
		return resource.Untouched(err)
	}
	hash := "sha1"
	if len(want.Commit) == sha256Length {
		hash = "sha256"
	}
	err := g.runAll(ctx, []string{"init", "--quiet", "--object-format=" + hash}, []string{"remote", "add", "--", "origin", g.remote()})
	if err == nil {
		err = g.obtain(ctx, want)
	}
	if err == nil {
		err = g.switchTo(ctx, have, want.Commit)
	}
	if err == nil {
		return g.finish(ctx, want)
	}
	made := g.Path
	if have.exists {
		made = path.Join(g.Path, ".git")
	}
	return resource.Untouched(errors.Join(err, g.removeTree(context.WithoutCancel(ctx), made)))
}

func (g *git) makeFolder(ctx context.Context, have tree) error {
	if have.exists && (!have.isEmpty || g.User == "") {
		return nil
	}
	folder := &safefile.Entry{Path: g.Path, Type: safefile.Folder}
	if g.User != "" {
		user, err := account.LookupUser(ctx, g.User)
		if err != nil {
			return err
		}
		if folder.Owner = safefile.Numeric(uint32(user.UID)); !have.exists {
			folder.Group = safefile.Numeric(uint32(user.GID))
		}
	}
	if have.exists && safefile.IsDetour(g.Path) {
		return nil
	}
	return folder.Enforce(ctx, g.env)
}

func (g *git) runAll(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if _, err := g.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// obtain fetches the commit, unless it is there.
func (g *git) obtain(ctx context.Context, want resolution) error {
	fetch := func(args ...string) []string {
		return append([]string{"fetch", "--quiet", "--force", "--no-recurse-submodules"}, args...)
	}
	// The second attempt is for a commit that is on no branch or tag, or no longer at the tip.
	attempts := [][]string{fetch("--tags", "origin", "+refs/heads/*:refs/remotes/origin/*"), fetch("origin", want.Commit)}
	if depth := "--depth=" + strconv.Itoa(g.Depth); g.Depth > 0 {
		attempts = [][]string{fetch(depth, "origin", cmp.Or(want.Ref, want.Commit)), fetch(depth, "origin", want.Commit)}
	}
	for {
		_, missingErr := g.run(ctx, "cat-file", "-e", want.Commit+"^{commit}")
		if missingErr == nil || len(attempts) == 0 {
			return missingErr
		}
		if _, err := g.run(ctx, attempts[0]...); err != nil {
			return err
		}
		attempts = attempts[1:]
	}
}

// finish follows switchTo.
func (g *git) finish(ctx context.Context, want resolution) error {
	if g.attach != "" {
		if tip, _ := g.run(ctx, "rev-parse", "--verify", branchPrefix+g.attach); strings.TrimSpace(tip) == want.Commit {
			return g.runAll(ctx, []string{"symbolic-ref", "HEAD", branchPrefix + g.attach})
		}
	}
	if !g.Submodules {
		return nil
	}
	update := []string{"submodule", "update", "--quiet", "--init", "--recursive", "--checkout"}
	if g.Force {
		update = append(update, "--force")
	}
	return g.runAll(ctx, []string{"submodule", "sync", "--quiet", "--recursive"}, update)
}

func (g *git) planRemoval(have tree) (resource.Plan, error) {
	if !have.exists || have.isEmpty {
		return resource.Plan{}, nil
	}
	if !have.isRepository {
		return resource.Plan{}, fmt.Errorf("%s is no checkout, so it is not removed", g.Path)
	}
	if safefile.IsDetour(g.Path) {
		return resource.Plan{}, fmt.Errorf("%s is a symlink to a checkout, so it is not removed; name the directory that it leads to", g.Path)
	}
	return resource.Plan{
		Changes: []resource.Change{{Field: "state", From: present, To: absent}},
		Apply: func(ctx context.Context) error {
			if err := g.refuseToLoseAnything(ctx, have); err != nil {
				return err
			}
			return g.removeTree(ctx, g.Path)
		},
	}, nil
}

func (g *git) refuseToLoseAnything(ctx context.Context, have tree) error {
	if g.Force {
		return nil
	}
	// Ignored files count: they are often a site's uploads or settings.
	untracked, err := g.run(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
	if err != nil {
		return resource.Untouched(err)
	}
	if work := slices.Concat(have.changed, splitNames(untracked)); len(work) > 0 {
		return refuseToLose("the checkout has local changes in " + listSome(work))
	}
	return g.refuseToLoseCommits(ctx, "--all", "--not")
}

func (g *git) removeTree(ctx context.Context, at string) error {
	// The resource's own claim on .git must not spare it.
	env, own := *g.env, path.Join(g.Path, ".git")
	env.Internal.Manages = func(at string) bool {
		return at != own && at != g.Path && g.env.Internal.Manages != nil && g.env.Internal.Manages(at)
	}
	plan, err := (&safefile.Tree{Entry: safefile.Entry{Path: at, Type: safefile.Absent}}).Plan(ctx, &env)
	if err != nil || len(plan.Changes) == 0 {
		return err
	}
	return safefile.Alone(plan).Apply(ctx)
}
