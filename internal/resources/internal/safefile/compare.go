package safefile

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"tend/internal/host/safepath"
	"tend/internal/model/core"
	"tend/internal/model/value"
	"tend/resource"
)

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
			return nil, failed("set the owner or mode of", s.Path, safepath.ErrPlanted)
		}
		s.replace = true
	}
	s.replace = s.replace || s.needsNewInode(want)
	return append(changes, namer{s.Accounts}.differences(have, want)...), nil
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
		changes = append(changes, resource.Change{Field: "owner", To: namer{s.Accounts}.user(s.Owner.id)})
	}
	if s.Group.set {
		changes = append(changes, resource.Change{Field: "group", To: namer{s.Accounts}.group(s.Group.id)})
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
	if stream := s.Content.stream; stream != nil {
		return []resource.Change{stream.change}, nil
	}
	if s.env.Internal.Quick && s.Content.isSlow() {
		return nil, core.ErrSlow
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
	if have, err = parent.read(s.name, s.found); errors.Is(err, safepath.ErrPlanted) {
		return s.contentChange("a hard link", nil, &want), nil
	} else if err != nil {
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
	if change.From == change.To && !s.Secret {
		change.To = strings.Replace(change.To, " ", " other ", 1)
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
