package system

import (
	"context"
	"os"
	"path"

	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// ownFile gives the claims of a resource that has a file to itself.
func ownFile(at string, isAbsent bool) resource.Relations {
	return resource.Relations{
		Owns:   []resource.Claim{resource.Path(at), resource.Content(at)},
		Needs:  []resource.Claim{resource.Path(path.Dir(at))},
		Absent: isAbsent,
	}
}

// ownEntry describes such a file. Its reader trusts it, so only we may write it.
func ownEntry(env *resource.Env, at string, exists bool, content string) *safefile.Entry {
	entry := &safefile.Entry{Path: at, Type: safefile.Absent}
	if !exists {
		return entry
	}
	entry.Type, entry.Content, entry.Secret = safefile.File, safefile.Text(content), len(env.Secrets) > 0
	if entry.Mode = safefile.Perm(0o644); entry.Secret {
		entry.Mode = safefile.Perm(0o600)
	}
	entry.Owner = safefile.Numeric(uint32(os.Geteuid()))
	// A file that is private may hold an earlier secret.
	entry.HideDiff = isPrivate(at)
	return entry
}

func isPrivate(at string) bool {
	found, err := os.Lstat(at)
	return err == nil && found.Mode()&0o004 == 0
}

func captureEntry(ctx context.Context, env *resource.Env, earlier resource.Prior, entry *safefile.Entry) (resource.Prior, error) {
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error { return s.Entry(ctx, entry) })
}

// briefly reports a file that comes or goes as one change, since its mode, owner and size say nothing new.
func briefly(plan resource.Plan, at string) resource.Plan {
	if len(plan.Changes) == 0 || plan.Changes[0].Field != "state" {
		return inFile("file", plan)
	}
	change := resource.Change{Field: "file", From: plan.Changes[0].From, To: plan.Changes[0].To}
	if change.From == string(safefile.File) {
		change.From = at
	} else if change.To == string(safefile.File) {
		change.To = at
	}
	plan.Changes = []resource.Change{change}
	return plan
}
