// Package safefile is how every kind reads and changes files.
//
// An Entry says what should be at a path, and plans the way there. A Tree does
// the same for what is beneath a directory. A Snapshot records what they are
// about to change, and Restore plans the way back.
//
// Writes are atomic, and durable unless an Entry says otherwise. All work is
// done relative to directory descriptors: the last name of a path is never
// followed, and a link before it only if it cannot lend our rights to another user.
package safefile

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/engine/resource"
	"tend/internal/value"
)

// ErrNotEmpty is the answer to a directory that is in the way and holds something.
var ErrNotEmpty = errors.New("a directory that is not empty")

// Entry is what should be at a path.
type Entry struct {
	// Path is absolute and clean. Missing parents are created.
	Path string
	Type Type
	Attrs
	// Target is where a Link points.
	Target string
	// Content is what a File holds. Without it, a missing file is created empty.
	Content Content
	// Secret content is never shown, and a new file for it is private.
	Secret bool
	// HideDiff keeps the content from being shown, as when the old one was secret.
	HideDiff bool
	// Validate must accept new content before it is put in place. See ValidateCommand.
	Validate resource.Command
	// Backup keeps the content that is replaced or removed under Env.StateDir.
	Backup bool
	// Volatile changes are not synced to disk.
	Volatile bool

	// earlier is set by an undo, for what a new inode takes beyond Attrs.
	earlier *saved
}

// Batch is the batch in which the Steps of Plan are committed together.
func Batch() resource.Batch { return resource.Batch{Key: "files", Limit: 1000} }

// Plan compares the host with e, and changes nothing. A plan with changes has
// a Step, for a resource that is scheduled in Batch; see Alone for the others.
func (e *Entry) Plan(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	above, name := split(e.Path)
	parent, err := openDir(above)
	defer parent.close()
	switch {
	case err == nil, is(err, unix.ENOENT), is(err, unix.ENOTDIR) && e.Type == Absent:
	case is(err, unix.ENOTDIR):
		// An earlier resource may put a directory there.
		return resource.Plan{Changes: []resource.Change{stateChange(Absent, e.Type)}}, resource.Missing(err)
	default:
		return resource.Plan{}, err
	}
	s, changes, err := e.compare(ctx, env, parent, name)
	if err == nil && env.First && e.Type != Folder && parent.abandoned(tempName(name), false) {
		changes = append(changes, resource.Change{Field: "temporary file", From: "left by a crash", To: string(Absent)})
		s.sweep = true
	}
	if err != nil || len(changes) == 0 {
		return resource.Plan{Changes: changes}, err
	}
	due := s // only a plan with changes pays for the allocation
	return resource.Plan{Changes: changes, Step: &due}, nil
}

// Alone turns a plan's Step into an Apply.
func Alone(plan resource.Plan) resource.Plan {
	if step := plan.Step; step != nil {
		plan.Step = nil
		plan.Apply = func(ctx context.Context) error { return step.ApplyAll(ctx, []resource.Step{step})[0] }
	}
	return plan
}

// compare gives the differences at name in parent, and the step that mends them.
func (e *Entry) compare(ctx context.Context, env *resource.Env, parent *dir, name string) (s step, changes []resource.Change, err error) {
	// A file that is swapped while it is being read has only drifted again.
	const attempts = 4
	for range attempts {
		s = step{Entry: e, env: env, name: name}
		if s.found, err = parent.stat(name); err == nil {
			changes, err = s.differences(ctx, parent)
		}
		if !errors.Is(err, errMoved) {
			break
		}
	}
	return s, changes, err
}

func (s *step) differences(ctx context.Context, parent *dir) (changes []resource.Change, err error) {
	if err := s.obstacle(parent); err != nil {
		return nil, err
	}
	if s.found.typ != s.Type {
		return s.creation(ctx, parent)
	}
	switch s.Type {
	case Absent:
		return nil, nil
	case Link:
		target, err := readLink(parent.fd, s.name)
		if err != nil {
			return nil, parent.failed("read the link", s.name, err)
		}
		if target != s.Target {
			changes = append(changes, resource.Change{Field: "target", From: oneLine(target), To: oneLine(s.Target)})
		}
	case File:
		if changes, err = s.contentChanges(ctx, parent); err != nil {
			return nil, err
		}
	}
	s.replace = len(changes) > 0
	have, want := s.found.metadata(), s.wanted()
	if want != have && parent.planted(s.found) {
		if s.Type == File && !s.Content.set {
			return nil, failed("set the owner or mode of", s.Path, errPlanted)
		}
		s.replace = true
	}
	return want.changesFrom(have, changes), nil
}

// wanted gives the metadata for the entry that was found, which is of the right type.
func (s *step) wanted() metadata {
	base := s.found.mode
	// Where no mode is declared, we take back what we need of an entry of our own.
	switch {
	case s.Mode.exact:
	case s.Type == Folder && s.found.locksOut(0o500):
		base |= 0o700
	case s.Content.set && s.found.locksOut(0o400):
		base |= 0o600
	}
	return s.over(s.found, base)
}

// obstacle says why what was found must not make way.
func (s *step) obstacle(parent *dir) error {
	switch found := s.found; {
	case found.typ == s.Type || found.typ == Absent:
		return nil
	case found.typ == device:
		return fmt.Errorf("%s is a device, which is never replaced or removed", s.Path)
	case found.mountRoot:
		return fmt.Errorf("%s is a mount point, which is never replaced or removed", s.Path)
	case found.typ == Folder:
		empty, err := parent.isEmpty(s.name, found)
		if err == nil && !empty {
			err = fmt.Errorf("%s is %w; move it away first", s.Path, ErrNotEmpty)
		}
		return err
	}
	return nil
}

// creation lists the changes for an entry that takes the place of another type, or of nothing.
func (s *step) creation(ctx context.Context, parent *dir) ([]resource.Change, error) {
	s.replace = true
	changes := []resource.Change{stateChange(s.found.typ, s.Type)}
	if s.Type == Link {
		changes = append(changes, resource.Change{Field: "target", To: oneLine(s.Target)})
	}
	if s.Type == File {
		content, err := s.contentChanges(ctx, parent)
		if changes = append(changes, content...); err != nil {
			return changes, err
		}
	}
	if s.Mode.isSet() && (s.Type == File || s.Type == Folder) {
		changes = append(changes, resource.Change{Field: "mode", To: formatMode(s.Mode.apply(s.newMode(), s.Type))})
	}
	if s.Owner.set {
		changes = append(changes, resource.Change{Field: "owner", To: userName(s.Owner.id)})
	}
	if s.Group.set {
		changes = append(changes, resource.Change{Field: "group", To: groupName(s.Group.id)})
	}
	return changes, nil
}

func (e *Entry) newMode() uint32 {
	switch {
	case e.Type == Folder:
		return newFolderMode
	case e.Secret:
		return newSecretMode
	}
	return newFileMode
}

func (s *step) contentChanges(ctx context.Context, parent *dir) ([]resource.Change, error) {
	if !s.Content.set {
		return nil, nil
	}
	want, err := s.Content.open(ctx)
	if err != nil {
		return nil, err
	}
	defer want.close()
	have := reader{fd: -1}
	if s.found.typ != File {
		return s.contentChange("", &have, &want), nil
	}
	if s.found.locksOut(0o400) {
		if s.wanted().mode&0o400 == 0 {
			return nil, fmt.Errorf("the mode of %s does not let its owner read it, so only root can check its content", s.Path)
		}
		return s.contentChange("unreadable", nil, &want), nil
	}
	if have, err = parent.read(s.name, s.found); err != nil {
		return nil, err
	}
	defer have.close()
	if equal, err := have.equal(ctx, &want); equal || err != nil {
		return nil, err
	}
	if parent.planted(s.found) {
		return s.contentChange("a hard link", nil, &want), nil
	}
	return s.contentChange(formatSize(have.info.size), &have, &want), nil
}

// contentChange describes the step from have, which is nil if it must not be read, to want.
func (s *step) contentChange(from string, have, want *reader) []resource.Change {
	change := resource.Change{Field: "content", From: from, To: formatSize(want.info.size)}
	switch {
	case s.Secret || s.HideDiff:
		if from != "" {
			change.From = value.Redacted
		}
		if s.Secret {
			change.To = value.Redacted
		}
	case have != nil:
		if after, ok := want.asText(); ok {
			if before, ok := have.asText(); ok {
				change.Text = &resource.Text{Before: before, After: after}
			}
		}
	}
	if change.From == change.To {
		change.To += ", changed"
	}
	return []resource.Change{change}
}

func stateChange(from, to Type) resource.Change {
	return resource.Change{Field: "state", From: string(from), To: string(to)}
}

func formatSize(size int64) string {
	if size == 1 {
		return "1 byte"
	}
	return strconv.FormatInt(size, 10) + " bytes"
}

// oneLine quotes a name that holds line ends or other control characters.
func oneLine(name string) string {
	if strconv.CanBackquote(name) {
		return name
	}
	return strconv.Quote(name)
}

// Found tells what is at an absolute path, without following its last name.
func Found(path string) (Type, error) {
	parent, _, found, err := locate(path)
	parent.close()
	return found.typ, err
}

// locate opens the directory of path and describes the entry there. The directory is nil if there is none.
func locate(path string) (parent *dir, name string, found info, err error) {
	above, name := split(path)
	if parent, err = openDir(above); err == nil || is(err, unix.ENOENT, unix.ENOTDIR) {
		found, err = parent.stat(name)
	}
	return parent, name, found, err
}

// IsDetour reports whether path is a link to a directory that root or we have
// made, as /lib is on many systems. Replacing one would hide all behind it.
func IsDetour(path string) bool {
	parent, _, found, err := locate(path)
	parent.close()
	if err != nil || found.typ != Link || !trusted(found.uid) {
		return false
	}
	behind, err := openDir(path)
	behind.close()
	return err == nil
}
