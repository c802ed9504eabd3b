package safefile

import (
	"context"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
)

// purge removes a stray entry, as far as it may be removed.
func (w *walker) purge(ctx context.Context, here *level, name string, found info) error {
	if found.typ == Folder || found.typ == device {
		_, err := w.remove(ctx, here.dir, name, found)
		return err
	}
	return w.ensure(ctx, here, name, &Entry{Path: here.dir.join(name), Type: Absent})
}

// remove deletes an entry with all beneath it. If something has to stay, it says what and why.
func (w *walker) remove(ctx context.Context, parent *dir, name string, found info) (stays string, err error) {
	at := parent.join(name)
	self, err := parent.describe()
	switch {
	case err != nil || found.typ == Absent:
		return "", err
	case found.typ == device:
		return oneLine(at) + " is a device", nil
	case found.mountedIn(self):
		return oneLine(at) + " is a mount point", nil
	case at != w.tree.Path && claims(w.env, at):
		return oneLine(at) + " is managed", nil
	case found.typ == File && durable.IsTemp(name) && !parent.abandoned(name, false):
		return oneLine(at) + " is being written", nil
	}
	if w.snapshot != nil {
		if err := w.snapshot.add(ctx, at, parent, name, found, false); err != nil {
			return "", err
		}
	}
	if found.typ == Folder {
		if stays, err = w.empty(ctx, parent, name, found); stays != "" || err != nil {
			return stays, err
		}
	}
	w.list.add(at, stateChange(found.typ, Absent))
	if !w.mend {
		return "", nil
	}
	w.unsynced = true
	if err = parent.remove(name, found.typ); is(err, unix.ENOTEMPTY) {
		err = failed("remove", at, errMoved)
	}
	return "", err
}

func (w *walker) empty(ctx context.Context, parent *dir, name string, found info) (stays string, err error) {
	ascend, err := w.descend(parent.join(name))
	if err != nil {
		return "", err
	}
	defer ascend()
	if w.mend {
		if err := parent.unlock(name, found, 0o700); err != nil {
			return "", err
		}
	} else if found.locksOut(0o500) {
		return "", nil // what it holds shows only once it is unlocked
	}
	sub, err := parent.enter(name, found)
	if err != nil {
		return "", err
	}
	defer sub.close()
	names, err := sub.names()
	for _, name := range names {
		var child info
		var reason string
		if err = ctx.Err(); err == nil {
			child, err = sub.stat(name)
		}
		if err == nil {
			reason, err = w.remove(ctx, sub, name, child)
		}
		if err != nil {
			break
		}
		if stays == "" {
			stays = reason
		}
	}
	return stays, err
}
