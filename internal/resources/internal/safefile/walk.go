package safefile

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"tend/internal/host/durable"
	"tend/resource"
)

// MaxDepth is how deep a Tree may nest. Each level holds descriptors.
const MaxDepth = 256

// walker makes one pass over a Tree, by descriptor. A pass lists the
// differences, mends them, or records in a snapshot all that it covers.
type walker struct {
	tree     *Tree
	env      *resource.Env
	rules    rules
	mend     bool
	snapshot *Snapshot

	list changeList
	// errs holds the faults of single entries, which do not stop the pass.
	errs  []error
	depth int
	// linked holds the files to adjust of which some hard links have not been met yet.
	linked map[inode][]string
	// unsynced is set by the changes that are made outside any commit.
	unsynced bool
}

// rules says what is enforced in one directory, besides its source.
type rules struct{ recurse, purge bool }

// level is one directory of the pass.
type level struct {
	path string
	// dir is nil if it does not exist yet, and source if it has none.
	dir, source *dir
	rules
	// steps are committed together when the directory is done.
	steps []*step
}

func (w *walker) note(err error) {
	// A directory in use changes under any walk, and then an event brings another.
	if err != nil && (w.snapshot != nil || !errors.Is(err, errMoved)) {
		w.errs = append(w.errs, err)
	}
}

// folder handles a directory and all beneath it. entry is nil if the directory itself is to be left alone.
func (w *walker) folder(ctx context.Context, parent *dir, name string, entry *Entry, source *dir, r rules) error {
	// Hard links are judged by who could write to the directory before the pass.
	before, err := parent.stat(name)
	if err != nil {
		return err
	}
	here := level{source: source, rules: r}
	if entry == nil {
		here.path = parent.join(name)
	} else {
		here.path = entry.Path
		above := level{dir: parent}
		if err := errors.Join(w.ensure(ctx, &above, name, entry), commitAll(ctx, above.steps)); err != nil {
			return err
		}
	}
	found, err := parent.stat(name)
	if err != nil {
		return err
	}
	if found.typ == Folder {
		if found.locksOut(0o500) && !w.mend && entry != nil {
			return nil // its mode is among the changes, and the rest shows once that is mended
		}
		if before.same(found) {
			found = before
		}
		if here.dir, err = parent.enter(name, found); err != nil {
			return err
		}
		defer here.dir.close()
	} else if w.mend {
		return failed("open", here.path, errMoved)
	}
	return w.children(ctx, &here)
}

func (w *walker) descend(at string) (func(), error) {
	if w.depth >= MaxDepth {
		return nil, fmt.Errorf("%s is nested more than %d levels deep", oneLine(at), MaxDepth)
	}
	w.depth++
	return func() { w.depth-- }, nil
}

func (w *walker) children(ctx context.Context, here *level) error {
	ascend, err := w.descend(here.path)
	if err != nil {
		return err
	}
	defer ascend()
	provided, err := here.source.names()
	if err != nil {
		return err
	}
	present, err := here.dir.names()
	if err != nil {
		return err
	}
	names := slices.Concat(provided, present)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.note(w.child(ctx, here, name))
	}
	return commitAll(ctx, here.steps)
}

func (w *walker) child(ctx context.Context, here *level, name string) error {
	at := path.Join(here.path, name)
	if durable.IsTemp(name) {
		w.sweep(here.dir, name)
		return nil
	}
	found, err := here.dir.stat(name)
	if err != nil {
		return err
	}
	original, err := here.source.stat(name)
	if err != nil {
		return err
	}
	switch {
	case found.typ != Absent && found.mountedIn(*here.dir.first):
		return nil
	case original.typ != Absent:
		return w.copy(ctx, here, name, original, found)
	case found.typ == Absent || claims(w.env, at):
		return nil
	case here.purge && !manages(w.env, at):
		return w.purge(ctx, here, name, found)
	case found.typ == Folder && here.recurse:
		return w.folder(ctx, here.dir, name, &Entry{Path: at, Type: Folder, Attrs: w.tree.Attrs, incidental: true}, nil, here.rules)
	case found.typ == Folder && here.purge:
		return w.folder(ctx, here.dir, name, nil, nil, here.rules)
	case here.recurse && (found.typ == File || found.typ == Link):
		return w.adjust(ctx, here, name, found)
	}
	return nil
}

// sweep removes a temporary file that a crash has left. One in use is spared.
func (w *walker) sweep(d *dir, name string) {
	if found, err := d.stat(name); err == nil && found.typ == File && d.abandoned(name, w.mend) {
		w.list.add(d.join(name), stateChange(File, Absent))
	}
}

// ensure lists how an entry differs, and queues its repair.
func (w *walker) ensure(ctx context.Context, here *level, name string, entry *Entry) error {
	entry.Accounts = w.tree.Accounts
	if w.snapshot != nil {
		return w.record(ctx, here, name, entry)
	}
	s, changes, err := entry.compare(ctx, w.env, here.dir, name)
	w.list.add(entry.Path, changes...)
	if err == nil && len(changes) > 0 && w.mend {
		s.parent = here.dir
		here.steps = append(here.steps, &s)
	}
	return err
}

// record adds an entry to the snapshot, unless only what is about to change is wanted, and it is right.
func (w *walker) record(ctx context.Context, here *level, name string, entry *Entry) error {
	if w.env.Internal.Imminent {
		if _, changes, err := entry.compare(ctx, w.env, here.dir, name); err == nil && len(changes) == 0 {
			return nil
		}
	}
	found, err := here.dir.stat(name)
	if err != nil {
		return err
	}
	return w.snapshot.add(ctx, entry.Path, here.dir, name, found, entry.incidental)
}
