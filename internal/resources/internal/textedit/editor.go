package textedit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"tend/internal/model/core/inner"
	"tend/internal/model/value"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// hidden stands in for what a private file holds.
const hidden = "(hidden)"

// Target is the file that an edit is for.
type Target struct {
	// Path is absolute and clean. A link there is followed unless it could lend our rights to another user.
	Path string
	// Create allows a missing file to be made, with Attrs.
	Create bool
	Attrs  safefile.Attrs
	// Removes is set for an edit that only takes away, and so never makes the file.
	Removes bool
	// Validate must accept the file with all its edits. See safefile.ValidateCommand.
	Validate resource.Command
}

// Relations gives the claims that every edit makes.
func (t Target) Relations() resource.Relations {
	return resource.Relations{
		Edits: []resource.Claim{resource.Content(t.Path)},
		Needs: []resource.Claim{resource.Path(t.Path)},
	}
}

// Watches gives the watch on the file.
func (t Target) Watches() []resource.Watch { return []resource.Watch{{Path: t.Path, Follow: true}} }

// Scheduling puts all edits of the file in one batch. Undos, which do not know their path yet, share one.
func (t Target) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: !t.Validate.IsZero(), Batch: resource.Batch{Key: "edit:" + t.Path, Whole: true}}
}

// Editor plans edits. It knows every edit that is in force, so that a write for
// one passes the validators of all, and undoes none. The zero Editor is ready for use.
type Editor struct {
	reads readCache

	mutex   sync.Mutex
	files   map[string]*file
	inForce map[resource.ID]*file
}

// file is what the edits of one path share.
type file struct {
	path    string
	writing sync.Mutex
	edits   map[resource.ID]*step
	// writers counts those who hold or wait for writing.
	writers int
}

// step is one resource's edit.
type step struct {
	Target
	editor *Editor
	edit   Edit
	env    resource.Env
	// secret is set if the edit puts a secret in the file, and concealed if it may take one out.
	secret, concealed bool
	// made is set for an undo.
	made *made
}

// memo outlives a change of the program, so that the change from a secret to plain text leaks nothing.
type memo struct {
	Version    int  `json:"version"`
	HeldSecret bool `json:"held_secret"`
}

// Plan checks an edit, and changes nothing. A plan with changes has a Step,
// for Target.Scheduling or safefile.Alone. The edit is in force until Forget.
// Plan uses the resource's memo, and takes the edit for secret if any field is.
func (e *Editor) Plan(ctx context.Context, env *resource.Env, target Target, edit Edit) (resource.Plan, error) {
	s := e.newStep(env, target, edit)
	var last memo
	s.concealed = env.Recall(&last) != nil || last.HeldSecret
	e.replace(env)
	if !env.DryRun {
		e.enlist(s)
	}
	plan, err := s.plan(ctx, env.First)
	if held := s.secret || s.concealed && (err != nil || len(plan.Changes) > 0); held != s.concealed {
		err = errors.Join(err, env.Remember(memo{Version: 1, HeldSecret: held}))
	}
	return plan, err
}

func (e *Editor) newStep(env *resource.Env, target Target, edit Edit) *step {
	// A step stays in force for long, and must keep no more of the run alive than it needs.
	kept := resource.Env{ID: env.ID, Log: env.Log, Secrets: env.Secrets, Internal: inner.Env{Collected: env.Internal.Collected}}
	return &step{Target: target, editor: e, edit: edit, env: kept, secret: holdsSecret(env)}
}

func holdsSecret(env *resource.Env) bool {
	return slices.ContainsFunc(env.Secrets, func(field string) bool { return field != "validate" })
}

func (s *step) plan(ctx context.Context, first bool) (resource.Plan, error) {
	read, err := s.editor.reads.read(ctx, s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = resource.Missing(err)
	}
	if err != nil {
		return resource.Plan{}, err
	}
	_, changes, err := s.edit.Make(read.doc)
	if err != nil {
		return resource.Plan{}, s.failed(err)
	}
	if len(changes) == 0 && first {
		return safefile.Sweep(read.Path), nil
	}
	if len(changes) == 0 {
		return resource.Plan{}, nil
	}
	s.conceal(changes, read.Private())
	if !read.Exists() && !s.Create {
		return resource.Plan{Changes: changes}, s.missing()
	}
	return resource.Plan{Changes: changes, Step: s}, nil
}

func (s *step) failed(err error) error { return fmt.Errorf("cannot edit %s: %w", s.Path, err) }

func (t Target) missing() error {
	return resource.Missing(fmt.Errorf("%s does not exist; create = true makes it", t.Path))
}

func (s *step) conceal(changes []resource.Change, private bool) {
	if !private && !s.secret && !s.concealed {
		return
	}
	for i := range changes {
		change := &changes[i]
		change.Text = nil
		switch {
		case change.From == "":
		case s.secret || s.concealed:
			change.From = value.Redacted
		default:
			change.From = hidden
		}
		if s.secret && change.To != "" {
			change.To = value.Redacted
		}
	}
}

// Forget ends an edit's say in the writes of its file. A spec calls it from Stop.
func (e *Editor) Forget(id resource.ID) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if f := e.inForce[id]; f != nil {
		delete(e.inForce, id)
		delete(f.edits, id)
		e.dropIfUnused(f)
	}
}

// replace forgets the edit whose place a run takes. A preview takes none's.
func (e *Editor) replace(env *resource.Env) {
	if !env.Internal.Preview {
		e.Forget(env.ID)
	}
}

func (e *Editor) enlist(s *step) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	f := e.file(s.Path)
	f.edits[s.env.ID], e.inForce[s.env.ID] = s, f
}

func (e *Editor) file(path string) *file {
	if e.files == nil {
		e.files, e.inForce = map[string]*file{}, map[resource.ID]*file{}
	}
	if e.files[path] == nil {
		e.files[path] = &file{path: path, edits: map[resource.ID]*step{}}
	}
	return e.files[path]
}

func (e *Editor) dropIfUnused(f *file) {
	if len(f.edits) == 0 && f.writers == 0 {
		delete(e.files, f.path)
	}
}

// fellows gives the edits that are in force for a path.
func (e *Editor) fellows(path string) []*step {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	var fellows []*step
	if f := e.files[path]; f != nil {
		for _, s := range f.edits {
			fellows = append(fellows, s)
		}
	}
	slices.SortFunc(fellows, func(a, b *step) int { return a.env.ID.Compare(b.env.ID) })
	return fellows
}

// lock keeps two runs from writing one path at once.
func (e *Editor) lock(path string) (unlock func()) {
	e.mutex.Lock()
	f := e.file(path)
	f.writers++
	e.mutex.Unlock()
	f.writing.Lock()
	return func() {
		f.writing.Unlock()
		e.mutex.Lock()
		defer e.mutex.Unlock()
		f.writers--
		e.dropIfUnused(f)
	}
}
