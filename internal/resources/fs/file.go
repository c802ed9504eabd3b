package fs

import (
	"context"
	"errors"
	"os"

	"tend/internal/resources/internal/ownership"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

type file struct {
	Path    string  `tend:"path,name,path" doc:"The file's absolute path."`
	State   string  `tend:"state" enum:"present,absent" doc:"Whether the file exists. When it is absent, the fields for content, mode and ownership have no effect."`
	Content *string `tend:"content" doc:"The exact bytes that the file holds."`
	Source  string  `tend:"source,source" doc:"A file to copy, in place of content. The copy follows it as it changes."`
	Mode    string  `tend:"mode" doc:"Permissions, in octal (\"0640\") or as chmod spells them (\"u=rw,g=r,o=\"). Unset, a new file gets 0644, or 0600 if it holds a secret, and an existing one keeps its own."`
	ownership.Fields
	Validator resource.Command `tend:"validate" doc:"A command that must succeed on new content before it is put in place. {} stands for the path of the candidate."`
	Backup    bool             `tend:"backup" doc:"Keep the last 10 versions that were replaced or removed, in the state folder. The log says where."`
	Durable   bool             `tend:"durable" doc:"Sync each change to disk. Without it a write is still atomic for readers, but a power cut may lose it."`
}

// fileMemo outlives a change of the program, so that the diff from a secret to plain content leaks nothing.
type fileMemo struct {
	Version    int  `json:"version"`
	HeldSecret bool `json:"held_secret"`
}

func (f *file) Validate() error {
	faults := []error{ownership.ValidateMode(f.Mode), f.Faults(), safefile.ValidateCommand(f.Validator)}
	refuse := func(wrong bool, field, message string) {
		if wrong {
			faults = append(faults, resource.Invalid(field, "%s", message))
		}
	}
	refuse(f.Path == "/", "", "/ is a directory, and cannot be managed as a file")
	refuse(f.Content != nil && f.Source != "", "source", "cannot be set together with content")
	refuse(f.Source == f.Path, "source", "is the file itself")
	refuse(!f.Validator.IsZero() && !f.hasContent() && f.State == present, "validate", "needs content or source")
	return errors.Join(faults...)
}

func (f *file) hasContent() bool { return f.Content != nil || f.Source != "" }

func (f *file) copies() bool { return f.Source != "" && f.State == present }

func (f *file) Relations() resource.Relations {
	r := relations(f.Path, f.State, &f.Fields)
	if f.hasContent() || r.Absent {
		r.Owns = append(r.Owns, resource.Content(f.Path))
	}
	if f.copies() {
		r.Needs = append(r.Needs, resource.Path(f.Source), resource.Content(f.Source))
	}
	return r
}

func (f *file) Watches() []resource.Watch {
	watches := []resource.Watch{{Path: f.Path}}
	if f.copies() {
		watches = append(watches, resource.Watch{Path: f.Source, Follow: true})
	}
	return watches
}

func (f *file) Scheduling() resource.Scheduling {
	if !f.Validator.IsZero() {
		return resource.Scheduling{Slow: true}
	}
	return resource.Scheduling{Batch: safefile.Batch()}
}

func (f *file) entry(env *resource.Env) *safefile.Entry {
	entry := &safefile.Entry{Path: f.Path, Type: safefile.File, Validate: f.Validator, Backup: f.Backup, Volatile: !f.Durable}
	switch {
	case f.State == absent:
		entry.Type = safefile.Absent
	case f.Content != nil:
		entry.Content, entry.Secret = safefile.Text(*f.Content), env.IsSecret("content")
	case f.Source != "":
		entry.Content, entry.Secret = safefile.Copy(f.Source), env.IsSecret("source") || isPrivateCopy(env, f.Source)
	}
	return entry
}

// isPrivateCopy reports whether source is a file that the program keeps from other users, as it does a secret.
func isPrivateCopy(env *resource.Env, source string) bool {
	if env.Internal.Manages == nil || !env.Internal.Manages(source) {
		return false
	}
	found, err := os.Stat(source)
	return err == nil && found.Mode()&0o004 == 0
}

func (f *file) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	entry := f.entry(env)
	if len(env.Memo) > 0 {
		var memo fileMemo
		// A memo that cannot be read may have said anything.
		entry.HideDiff = env.Recall(&memo) != nil || memo.HeldSecret
	}
	plan, err := f.Plan(ctx, env, entry, f.Mode, entry.Plan)
	overwritten := err == nil && len(plan.Changes) == 0 && (f.hasContent() || f.State == absent)
	if held := entry.Secret || entry.HideDiff && !overwritten; held != entry.HideDiff {
		err = errors.Join(err, env.Remember(fileMemo{Version: 1, HeldSecret: held}))
	}
	if !f.Validator.IsZero() {
		plan = safefile.Alone(plan)
	}
	return plan, err
}

func (f *file) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error { return s.Entry(ctx, f.entry(env)) })
}

func (f *file) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	return safefile.Restore(ctx, env, f.Path, prior)
}

// Withdraws spares a file whose content is someone else's. That one is undone.
func (f *file) Withdraws() bool { return f.State == present && f.hasContent() }

func (f *file) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	gone := *f
	gone.State = absent
	return gone.Check(ctx, env)
}
