package textedit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"tend/internal/host/safepath"
	"tend/internal/host/sealed"
	"tend/internal/resources/internal/safefile"
	"tend/internal/resources/internal/undorecord"
	"tend/resource"
)

const (
	priorVersion = 1
	asideName    = "edits.json.age"
)

// Raw is text in an undo record. It is escaped, as it need not be UTF-8.
type Raw string

// MarshalText implements encoding.TextMarshaler.
func (r Raw) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(r))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Raw) UnmarshalText(text []byte) error {
	unquoted, err := strconv.Unquote(`"` + string(text) + `"`)
	*r = Raw(unquoted)
	return err
}

// prior is the stored way back for one resource. U is the Edit that leads there.
type prior[U Edit] struct {
	Version int `json:"version"`
	// Aside is set when the record quotes private text, and so is kept in Env.UndoDir.
	Aside bool           `json:"aside,omitempty"`
	Files []priorFile[U] `json:"files,omitempty"`
}

type priorFile[U Edit] struct {
	Path    Raw  `json:"path"`
	Created bool `json:"created,omitempty"`
	// Parents are the folders that were made for the file.
	Parents []Raw    `json:"parents,omitempty"`
	Secret  bool     `json:"secret,omitempty"`
	Argv    []string `json:"validate_argv,omitempty"`
	Script  string   `json:"validate_script,omitempty"`
	Back    U        `json:"back"`
}

func loadPrior[U Edit](env *resource.Env, encoded resource.Prior) (p prior[U], err error) {
	if len(encoded) == 0 {
		return prior[U]{Version: priorVersion}, nil
	}
	if err = json.Unmarshal(encoded, &p); err == nil && p.Aside && p.Version == priorVersion {
		if encoded, err = sealed.ReadFile(env.StateDir, filepath.Join(env.UndoDir, asideName)); err != nil {
			return p, fmt.Errorf("cannot read the undo record: %w", err)
		}
		err = json.Unmarshal(encoded, &p)
	}
	return p, undorecord.Check(p.Version, priorVersion, err)
}

func (p prior[U]) store(env *resource.Env) (resource.Prior, error) {
	encoded, err := json.Marshal(p)
	if err != nil || !p.Aside {
		return encoded, err
	}
	if err := sealed.WriteFile(env.StateDir, filepath.Join(env.UndoDir, asideName), encoded); err != nil {
		return nil, err
	}
	return json.Marshal(prior[U]{Version: priorVersion, Aside: true})
}

// Capture extends earlier, which may be empty, with the way back from an edit
// that is about to be made. U is stored as JSON; note adds to it what the edit would do to doc.
// A missing file is an error unless the target may create it, as one for an edit that only removes should.
func Capture[U Edit](ctx context.Context, e *Editor, env *resource.Env, target Target, earlier resource.Prior, note func(doc *Doc, back *U) error) (resource.Prior, error) {
	p, err := loadPrior[U](env, earlier)
	if err != nil {
		return nil, err
	}
	read, err := e.reads.read(ctx, target.Path)
	if err != nil {
		return nil, err
	}
	if !read.Exists() && !target.Create {
		// What the file will hold once it is there cannot be told yet.
		return nil, target.missing()
	}
	at := slices.IndexFunc(p.Files, func(f priorFile[U]) bool { return string(f.Path) == target.Path })
	if at < 0 {
		at, p.Files = len(p.Files), append(p.Files, priorFile[U]{Path: Raw(target.Path)})
	}
	f := &p.Files[at]
	if !read.Exists() && !target.Removes {
		f.Created = true
		if missing := safefile.MissingParents(target.Path); len(missing) > len(f.Parents) {
			f.Parents = convert[Raw](missing)
		}
	}
	f.Secret = f.Secret || holdsSecret(env)
	p.Aside = p.Aside || f.Secret || read.Private()
	if f.Argv, f.Script = nil, ""; !env.IsSecret("validate") {
		f.Argv, f.Script = target.Validate.Argv, target.Validate.Script
	}
	if err := note(read.doc, &f.Back); err != nil {
		return nil, fmt.Errorf("%s: %w", target.Path, err)
	}
	return p.store(env)
}

// CaptureLines is Capture for a Cutter whose lines may be anywhere in the file. Undo[Hunks] leads back.
func (e *Editor) CaptureLines(ctx context.Context, env *resource.Env, target Target, earlier resource.Prior, cutter Cutter, loose bool) (resource.Prior, error) {
	return Capture(ctx, e, env, target, earlier, func(doc *Doc, back *Hunks) error {
		return back.Note(doc, cutter, Whole(doc), loose)
	})
}

// Undo plans the way back to what Capture recorded.
func Undo[U Edit](ctx context.Context, e *Editor, env *resource.Env, encoded resource.Prior) (resource.Plan, error) {
	p, err := loadPrior[U](env, encoded)
	if err != nil {
		return resource.Plan{}, err
	}
	e.replace(env)
	var whole resource.Plan
	var steps []resource.Step
	var all []*made
	for _, f := range p.Files {
		target := Target{Path: string(f.Path), Validate: resource.Command{Argv: f.Argv, Script: f.Script}}
		s := e.newStep(env, target, f.Back)
		s.secret, s.made = f.Secret, &made{env: env, path: target.Path, created: f.Created, parents: convert[string](f.Parents)}
		s.made.handOn()
		all = append(all, s.made)
		plan, err := s.planUndo(ctx)
		if err != nil {
			return resource.Plan{}, err
		}
		if plan.Step != nil {
			whole.Changes, steps = append(whole.Changes, plan.Changes...), append(steps, plan.Step)
		}
	}
	switch len(steps) {
	case 0:
		// A crash may have come between a file's removal and its parents'.
		for _, m := range all {
			if plan, err := m.planParents(ctx); err != nil || len(plan.Changes) > 0 {
				return plan, err
			}
		}
	case 1:
		whole.Step = steps[0]
	default:
		whole.Apply = func(ctx context.Context) error { return errors.Join(steps[0].ApplyAll(ctx, steps)...) }
	}
	return whole, nil
}

// isNoFile reports whether a path surely leads to something else, or nowhere.
func isNoFile(path string) bool {
	found, err := safepath.Stat(path)
	return err == nil && !found.Mode().IsRegular() || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// planUndo finds nothing to do in a file that has gone, or where an edit in force wants what this one left.
func (s *step) planUndo(ctx context.Context) (resource.Plan, error) {
	read, err := s.editor.reads.read(ctx, s.Path)
	if err != nil && isNoFile(s.Path) || err == nil && !read.Exists() {
		return resource.Plan{}, nil
	}
	if err != nil {
		return resource.Plan{}, err
	}
	after, changes, err := s.edit.Make(read.doc)
	if err != nil {
		return resource.Plan{}, s.failed(err)
	}
	if len(changes) == 0 && s.removesFile(after) {
		changes = []resource.Change{{Field: "state", From: string(safefile.File), To: string(safefile.Absent)}}
	}
	wanted := func(other *step) bool { return !other.holds(after) && other.holds(read.doc) }
	if len(changes) == 0 || slices.ContainsFunc(s.editor.fellows(s.Path), wanted) {
		return resource.Plan{}, nil
	}
	s.conceal(changes, read.Private())
	for i := range changes {
		// What comes back is the file's own text, and no part of the program.
		if read.Private() && !s.secret && changes[i].To != "" {
			changes[i].To = hidden
		}
	}
	return resource.Plan{Changes: changes, Step: s}, nil
}
