package pkg

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/host/durable"
	"tend/internal/host/litter"
	"tend/internal/host/safepath"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// owed ends the note of a repository whose files have been repaired, until its index has been refreshed.
const owed = " owed"

// repoRun is one check of a repository, and what follows from it.
type repoRun struct {
	*repo
	env    *resource.Env
	system *system
	key    string
	// fingerprint stands for the files' content. The note holds the one that the index was last refreshed for.
	fingerprint, note string
}

// files gives the repository's key and source as they should be at paths.
func (r *repoRun) files(paths repoPaths) (key, source *safefile.Entry, text string, err error) {
	key, source = &safefile.Entry{Path: paths.key, Type: safefile.Absent}, &safefile.Entry{Path: paths.source, Type: safefile.Absent}
	// The earlier file may hold a password, even if this one does not.
	old, _ := os.ReadFile(paths.source)
	source.HideDiff = strings.Contains(string(old), "@") || strings.Contains(string(old), "password") || isPrivate(paths.source)
	if r.State == absent {
		return key, source, "", nil
	}
	if r.hasKey() {
		key.Type, key.Content, key.Mode, key.HideDiff = safefile.File, safefile.Text(r.key), safefile.Perm(0o644), true
	}
	text, err = r.system.describe(r.repo, paths.key)
	source.Type, source.Content, source.Mode = safefile.File, safefile.Text(text), safefile.Perm(0o644)
	if r.isSecret() {
		source.Secret, source.Mode = true, safefile.Perm(0o600)
	}
	source.HideDiff = source.HideDiff || len(r.env.Secrets) > 0
	return key, source, text, err
}

func (r *repoRun) isSecret() bool {
	return r.env.IsSecret("url") || r.env.IsSecret("options") || slices.ContainsFunc(r.URLs, hasCredentials)
}

func isPrivate(path string) bool {
	found, err := os.Stat(path)
	return err == nil && found.Mode()&0o004 == 0
}

func (r *repo) start(env *resource.Env) (*repoRun, error) {
	s, err := r.system()
	if err != nil {
		return nil, err
	}
	return &repoRun{repo: r, env: env, system: s, note: filepath.Join(env.StateDir, r.Name+"."+s.name)}, nil
}

func (r *repo) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	run, err := r.start(env)
	if err != nil {
		return resource.Plan{}, err
	}
	var keyErr error
	if r.State == present {
		if run.key, keyErr = r.armoredKey(); keyErr != nil && !errors.Is(keyErr, resource.ErrMissing) {
			return resource.Plan{}, keyErr
		}
	}
	plan, err := run.plan(ctx)
	return plan, errors.Join(keyErr, err)
}

func (r *repoRun) plan(ctx context.Context) (resource.Plan, error) {
	key, source, text, err := r.files(r.system.repoPaths(r.Name))
	if err != nil {
		return resource.Plan{}, err
	}
	sourcePlan, sourceErr := source.Plan(ctx, r.env)
	keyPlan, keyErr := key.Plan(ctx, r.env)
	plan := resource.Plan{Changes: sourcePlan.Changes}
	if len(keyPlan.Changes) > 0 {
		first := keyPlan.Changes[0]
		if first.Field == "content" {
			first.From, first.To = "another", "the declared one"
		}
		plan.Changes = append(plan.Changes, resource.Change{Field: "key", From: first.From, To: first.To})
	}
	r.fingerprint = fmt.Sprintf("%x", sha256.Sum256([]byte(text+r.key)))
	switch {
	case r.State == absent || !r.Enabled:
		// The source goes first, so that it never names a key that is gone.
		plan.Apply = func(ctx context.Context) error {
			return enforce(ctx, r.env, source, key, &safefile.Entry{Path: r.note, Type: safefile.Absent})
		}
	case len(plan.Changes) > 0 || readNote(r.note) != r.fingerprint:
		plan.Changes = append(plan.Changes, resource.Change{Field: "index", From: "stale", To: "refreshed"})
		plan.Apply = func(ctx context.Context) error { return r.apply(ctx, text, key, source) }
	}
	return plan, errors.Join(sourceErr, keyErr)
}

// apply proves new settings before it writes them, as one bad source fails the
// package manager for everyone. Settings that have worked are put back at once.
func (r *repoRun) apply(ctx context.Context, text string, files ...*safefile.Entry) error {
	proven := strings.TrimSuffix(readNote(r.note), owed) == r.fingerprint
	var err error
	if proven {
		err = keepNote(ctx, r.env, r.note, r.fingerprint+owed)
	} else if err = r.vet(ctx, text); err == nil {
		err = r.refresh(ctx)
	}
	if err != nil {
		return resource.Untouched(err)
	}
	if err = enforce(ctx, r.env, files...); err == nil && proven {
		err = r.refresh(ctx)
	}
	if err != nil {
		return err
	}
	return keepNote(ctx, r.env, r.note, r.fingerprint)
}

func (r *repoRun) vet(ctx context.Context, text string) error {
	return r.inScratch(ctx, "it does not fit with the host's sources", func(folder string) error { return r.system.vetRepo(ctx, r.Name, text, folder) })
}

// refresh fetches this repository's index alone, through copies of its files.
func (r *repoRun) refresh(ctx context.Context) error {
	return r.inScratch(ctx, "cannot refresh the index", func(folder string) error {
		paths := r.system.repoPaths(r.Name)
		key, source, _, err := r.files(repoPaths{
			source: filepath.Join(folder, "sources", filepath.Base(paths.source)),
			key:    filepath.Join(folder, filepath.Base(paths.key)),
		})
		key.Volatile, source.Volatile = true, true
		// apt checks signatures as a user of its own.
		if err := errors.Join(err, os.Chmod(folder, 0o755), enforce(ctx, r.env, key, source)); err != nil {
			return err
		}
		return r.system.exclusively(ctx, r.env, r.LockTimeout, func() error { return r.system.refreshRepo(ctx, source.Path) })
	})
}

// inScratch lends do a temporary folder, and takes secret URLs out of its error.
func (r *repoRun) inScratch(ctx context.Context, failure string, do func(folder string) error) error {
	folder := filepath.Join(publicTempDir(), durable.TempName("repo-"+rand.Text()))
	litter.Note(ctx, folder)
	err := os.Mkdir(folder, 0o700)
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err = do(folder); err == nil {
		return nil
	}
	words := err.Error()
	if r.isSecret() {
		text, _ := r.system.describe(r.repo, "") // the plan has seen it succeed
		words = conceal(words, text)
	}
	return errors.New(failure + ": " + words)
}

// publicTempDir passes over a TMPDIR that apt's own user could not enter, such as pam_tmpdir's.
func publicTempDir() string {
	if safepath.IsPublic(os.TempDir()) {
		return os.TempDir()
	}
	return "/tmp"
}

func (r *repo) Capture(ctx context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	run, err := r.start(env)
	if err != nil {
		return nil, err
	}
	key, source, _, err := run.files(run.system.repoPaths(r.Name))
	if err != nil {
		return nil, err
	}
	source.Secret = source.Secret || source.HideDiff
	return safefile.Capture(env, earlier, func(s *safefile.Snapshot) error { return errors.Join(s.Entry(ctx, source), s.Entry(ctx, key)) })
}

func (r *repo) Undo(ctx context.Context, env *resource.Env, prior resource.Prior) (resource.Plan, error) {
	// The files are this resource's own, even while the engine still counts them as claimed.
	own := *env
	own.Internal.Claims = func(path string) bool {
		return !slices.Contains(r.candidates(), path) && env.Internal.Claims != nil && env.Internal.Claims(path)
	}
	return safefile.Restore(ctx, &own, "/etc", prior)
}
