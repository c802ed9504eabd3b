package fetch

import (
	"context"
	"encoding/json"
	"syscall"

	"tend/internal/host/safepath"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// gitPrior is a path before it was managed.
type gitPrior struct {
	Version int    `json:"version"`
	User    string `json:"user,omitempty"`
	Force   bool   `json:"force,omitempty"`
	// Folder is set if there was one, and Head if it was a checkout.
	Folder bool   `json:"folder,omitempty"`
	Origin string `json:"origin,omitempty"`
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Occupied is set if the folder held files that were no checkout.
	Occupied bool `json:"occupied,omitempty"`
}

func (c *checkout) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	var prior gitPrior
	if len(earlier) > 0 {
		if err := decodePrior(earlier, &prior, &prior.Version); err != nil {
			return nil, err
		}
	} else {
		have, err := (&git{c, env}).observe(ctx)
		if err != nil {
			return nil, err
		}
		prior = gitPrior{Version: formatVersion, Folder: have.exists, Head: have.head, Branch: have.branch}
		prior.Origin, _ = splitCredentials(have.origin)
		prior.Occupied = have.exists && !have.isEmpty && have.head == ""
	}
	prior.User, prior.Force = c.User, c.Force
	return json.Marshal(prior)
}

func (c *checkout) Undo(ctx context.Context, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	var prior gitPrior
	if err := decodePrior(encoded, &prior, &prior.Version); err != nil || prior.Occupied {
		return resource.Plan{}, err
	}
	back := &checkout{Path: c.Path, State: present, URL: prior.Origin, Ref: prior.Head, User: prior.User, Force: prior.Force, attach: prior.Branch}
	if prior.Head == "" {
		if safefile.IsDetour(c.Path) {
			return resource.Plan{}, nil // The link is not tend's, and may lead to another checkout by now.
		}
		back.State = absent
	}
	plan, err := back.Check(ctx, env)
	if remove := plan.Apply; remove != nil && prior.Folder && back.State == absent {
		plan.Apply = func(ctx context.Context) error { return keepingFolder(ctx, env, c.Path, remove) }
	}
	plan.Outputs = nil
	return plan, err
}

// keepingFolder puts an empty folder, like the one that is there, in the place of what remove takes away.
func keepingFolder(ctx context.Context, env *resource.Env, at string, remove func(context.Context) error) error {
	found, err := safepath.Stat(at)
	if err != nil {
		return err
	}
	if err := remove(ctx); err != nil {
		return err
	}
	stat := found.Sys().(*syscall.Stat_t)
	like := safefile.Attrs{Mode: safefile.Perm(stat.Mode & 0o7777), Owner: safefile.Numeric(stat.Uid), Group: safefile.Numeric(stat.Gid)}
	return (&safefile.Entry{Path: at, Type: safefile.Folder, Attrs: like}).Enforce(ctx, env)
}
