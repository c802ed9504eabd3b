package textedit

import (
	"context"
	"errors"
	"slices"

	"tend/internal/resources/internal/safefile"
	"tend/resource"
)

// writeAttempts is how often a write starts over because someone else wrote first.
const writeAttempts = 5

// ApplyAll makes one write for each file.
func (*step) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	byPath := map[string][]*step{}
	for _, s := range steps {
		own := s.(*step)
		byPath[own.Path] = append(byPath[own.Path], own)
	}
	failures := map[*step]error{}
	for _, due := range byPath {
		applyTogether(ctx, due, failures)
	}
	errs := make([]error, len(steps))
	for i, s := range steps {
		errs[i] = failures[s.(*step)]
	}
	return errs
}

// applyTogether writes edits of one file. The program's own stand or fall
// together, but one that was collected from another node fails alone.
func applyTogether(ctx context.Context, due []*step, failures map[*step]error) {
	refused, err := rewrite(ctx, due)
	if first, second := separate(due); errors.Is(err, resource.ErrUntouched) && ctx.Err() == nil && len(first) > 0 && len(second) > 0 {
		applyTogether(ctx, first, failures)
		applyTogether(ctx, second, failures)
		return
	}
	for _, s := range due {
		if failures[s] = err; refused[s] != nil {
			failures[s] = resource.Untouched(refused[s])
		} else if err == nil && s.made != nil {
			failures[s] = s.made.removeParents(ctx)
		}
	}
}

// separate parts the program's own edits from the collected ones, or else halves those.
func separate(due []*step) (first, second []*step) {
	for _, s := range due {
		if s.env.Internal.Collected {
			second = append(second, s)
		} else {
			first = append(first, s)
		}
	}
	if first == nil {
		return second[:len(second)/2], second[len(second)/2:]
	}
	return first, second
}

// rewrite makes edits of one file. It gives those that cannot be made, and the outcome for the others.
func rewrite(ctx context.Context, due []*step) (refused map[*step]error, err error) {
	editor, path := due[0].editor, due[0].Path
	defer editor.lock(path)()
	fellows := editor.fellows(path)
	for range writeAttempts {
		var read reading
		if read, err = editor.reads.read(ctx, path); err != nil {
			return nil, resource.Untouched(err)
		}
		d := merge(read, due, fellows)
		if refused = d.refused; d.doc.Text == read.doc.Text && !anyRemovesFile(d.made, d.doc) {
			return refused, nil
		}
		if err = write(ctx, read, d.doc, d.made, slices.Concat(d.made, fellows)); !errors.Is(err, safefile.ErrChanged) {
			break
		}
	}
	return refused, err
}

func anyRemovesFile(steps []*step, doc *Doc) bool {
	return slices.ContainsFunc(steps, func(s *step) bool { return s.removesFile(doc) })
}

// write puts doc in place of what was read. All the parties have a say in whether it is valid and secret.
func write(ctx context.Context, read reading, doc *Doc, made, parties []*step) error {
	entry := safefile.Entry{
		Path: read.Path, Type: safefile.File, Content: safefile.Text(read.mark + doc.Text),
		Original: read.Original, HideDiff: true,
	}
	if !read.Exists() {
		entry.Attrs = made[0].Attrs
	}
	env := resource.Env{Log: made[0].env.Log, First: true}
	var validators []resource.Command
	for _, s := range parties {
		entry.Secret = entry.Secret || s.secret
		same := func(c resource.Command) bool {
			return c.Script == s.Validate.Script && slices.Equal(c.Argv, s.Validate.Argv)
		}
		if !s.Validate.IsZero() && !slices.ContainsFunc(validators, same) {
			validators = append(validators, s.Validate)
		}
		if s.env.IsSecret("validate") {
			env.Secrets = []string{"validate"}
		}
	}
	if len(validators) > 0 {
		entry.Validate, entry.AlsoValidate = validators[0], validators[1:]
	}
	if anyRemovesFile(made, doc) {
		entry = safefile.Entry{Path: read.Path, Type: safefile.Absent, Original: read.Original}
	}
	plan, err := entry.Plan(ctx, &env)
	if err != nil {
		return resource.Untouched(err)
	}
	if plan.Step == nil {
		return nil
	}
	return safefile.Alone(plan).Apply(ctx)
}
