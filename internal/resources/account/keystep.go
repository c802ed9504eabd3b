package account

import (
	"context"
	"errors"
	"slices"

	"tend/internal/model/core"
	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// keyStep is the edits of one ssh_key that are due.
type keyStep struct {
	db      *database
	env     *resource.Env
	edits   []keyEdit
	changes []resource.Change
}

// consider takes the edit on if it would change anything, and reports whether it would.
func (s *keyStep) consider(ctx context.Context, edit keyEdit) (bool, error) {
	var changes []resource.Change
	err := s.awaitingUser(ctx, edit, func() (err error) {
		changes, err = s.compare(ctx, edit)
		return err
	})
	if errors.Is(err, resource.ErrMissing) {
		if !edit.enforces {
			return false, nil // The keys have gone with their user.
		}
		_, changes = edit.rewrite("")
	}
	if len(changes) > 0 {
		s.edits, s.changes = append(s.edits, edit), append(s.changes, changes...)
	}
	return len(changes) > 0, err
}

// awaitingUser tries again while the user or their home is missing, if the daemon is about to bring them back.
// Their removal from outside reaches the key and the user at the same moment, in no order.
func (s *keyStep) awaitingUser(ctx context.Context, edit keyEdit, try func() error) (err error) {
	if !edit.enforces || !s.env.Daemon || s.env.First || s.env.DryRun || !core.Wants(s.env, resource.User(edit.User)) {
		return try()
	}
	_ = s.db.persist(ctx, func() error { // The last try's own error says more.
		if err = try(); errors.Is(err, resource.ErrMissing) {
			return errUnderWay
		}
		return nil
	})
	return err
}

func (s *keyStep) compare(ctx context.Context, edit keyEdit) ([]resource.Change, error) {
	f, err := s.db.findKeyFile(ctx, edit.keyPlace)
	if err == nil {
		err = f.read(ctx, edit.only)
	}
	if err != nil {
		return nil, err
	}
	_, changes := edit.rewrite(f.text())
	if edit.enforces {
		access, err := f.accessChanges(ctx, s.env)
		if changes = append(changes, access...); err != nil {
			return nil, err
		}
	}
	if len(changes) == 0 {
		return nil, nil
	}
	return changes, f.obstacle()
}

func (d *database) findKeyFile(ctx context.Context, place keyPlace) (*keyFile, error) {
	t, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	return d.locate(ctx, t, place)
}

func (s *keyStep) plan(err error) (resource.Plan, error) {
	if err != nil || len(s.changes) == 0 {
		return resource.Plan{Changes: s.changes}, err
	}
	return resource.Plan{Changes: s.changes, Step: s}, nil
}

// ApplyAll writes each file once, with the edits of all the steps.
func (s *keyStep) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	edits := map[keyPlace][]keyEdit{}
	for _, step := range steps {
		for _, edit := range step.(*keyStep).edits {
			edits[edit.keyPlace] = append(edits[edit.keyPlace], edit)
		}
	}
	outcomes := map[keyPlace]error{}
	errs := make([]error, len(steps))
	for i, step := range steps {
		// Old keys stay in another file until the new ones are in place, so that nobody is locked out.
		for _, edit := range step.(*keyStep).edits {
			if _, done := outcomes[edit.keyPlace]; !done {
				outcomes[edit.keyPlace] = s.commit(ctx, edits[edit.keyPlace])
			}
			if errs[i] = outcomes[edit.keyPlace]; errs[i] != nil {
				break
			}
		}
	}
	return errs
}

// commit makes edits of one file, and starts over if its user writes to it meanwhile.
func (s *keyStep) commit(ctx context.Context, edits []keyEdit) (err error) {
	const attempts = 3
	for range attempts {
		err = s.awaitingUser(ctx, edits[0], func() error { return s.commitOnce(ctx, edits) })
		if !errors.Is(err, safefile.ErrChanged) {
			break
		}
	}
	return err
}

func (s *keyStep) commitOnce(ctx context.Context, edits []keyEdit) error {
	some := func(has func(keyEdit) bool) bool { return slices.ContainsFunc(edits, has) }
	// userdel empties a home before it takes the user out of the files.
	t, err := s.db.settled(ctx)
	if err != nil {
		return resource.Untouched(err)
	}
	f, err := s.db.locate(ctx, t, edits[0].keyPlace)
	if err == nil && isMissing(f.path) {
		err = s.db.awaitHomeWork(ctx)
	}
	if err == nil {
		err = f.read(ctx, some(func(e keyEdit) bool { return e.only }))
	}
	if err != nil {
		return resource.Untouched(err)
	}
	text := f.text()
	for _, edit := range edits {
		text, _ = edit.rewrite(text)
	}
	if text == "" && f.fileType == safefile.File && some(func(e keyEdit) bool { return e.NewFile }) {
		return f.discard(ctx, s.env, some(func(e keyEdit) bool { return e.NewFolder }))
	}
	return f.write(ctx, s.env, text)
}
