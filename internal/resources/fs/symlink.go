package fs

import (
	"context"
	"errors"
	"strings"

	"tend/internal/resources/internal/ownership"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// maxTarget is the kernel's limit.
const maxTarget = 4095

type symlink struct {
	Path   string `tend:"path,name,path" doc:"The link's absolute path."`
	State  string `tend:"state" enum:"present,absent" doc:"Whether the link exists."`
	Target string `tend:"target" doc:"What the link points to, exactly as written; it need not exist. A relative target starts from the link's directory. Required unless the link is absent."`
	ownership.Fields
}

func (l *symlink) Validate() error {
	var fault error
	switch {
	case l.Path == "/":
		fault = resource.Invalid("", "/ is a directory, and cannot be managed as a symlink")
	case l.Target == "" && l.State == present:
		fault = resource.Invalid("target", "is required")
	case strings.ContainsRune(l.Target, 0):
		fault = resource.Invalid("target", "must not hold a NUL byte")
	case len(l.Target) > maxTarget:
		fault = resource.Invalid("target", "is limited to %d bytes", maxTarget)
	}
	return errors.Join(fault, l.Faults())
}

func (l *symlink) Relations() resource.Relations {
	r := relations(l.Path, l.State, &l.Fields)
	// A link has no bytes that another resource could edit.
	r.Owns = append(r.Owns, resource.Content(l.Path))
	r.Link = true
	return r
}

func (l *symlink) Watches() []resource.Watch { return []resource.Watch{{Path: l.Path}} }

func (l *symlink) Scheduling() resource.Scheduling {
	return resource.Scheduling{Batch: safefile.Batch()}
}

func (l *symlink) entry() *safefile.Entry {
	if l.State == absent {
		return &safefile.Entry{Path: l.Path, Type: safefile.Absent}
	}
	return &safefile.Entry{Path: l.Path, Type: safefile.Link, Target: l.Target}
}

func (l *symlink) obstacle() error {
	if l.State == absent {
		return onlyRemove(l.Path, safefile.Link)
	}
	return nil
}

func (l *symlink) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	if err := l.obstacle(); err != nil {
		return resource.Plan{}, err
	}
	entry := l.entry()
	return l.Plan(ctx, env, entry, "", entry.Plan)
}

func (l *symlink) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	if err := l.obstacle(); err != nil {
		return nil, err
	}
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error { return s.Entry(ctx, l.entry()) })
}

func (l *symlink) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return safefile.Restore(ctx, env, l.Path, prior)
}

func (l *symlink) Withdraws() bool { return l.State == present }

func (l *symlink) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	gone := *l
	gone.State = absent
	return gone.Check(ctx, env)
}
