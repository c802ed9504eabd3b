package safefile

import (
	"context"
	"fmt"
	"os"
	"path"
)

// copy makes an entry like the one of its name in the source.
func (w *walker) copy(ctx context.Context, here *level, name string, original, found info) (err error) {
	entry := &Entry{Path: path.Join(here.path, name), Type: original.typ}
	owned := claims(w.env, entry.Path)
	if owned && (original.typ != Folder || found.typ != Folder) {
		return nil
	}
	mode := original.mode&0o777 | 0o400
	if original.typ == Folder {
		mode |= 0o700
	}
	if here.recurse {
		entry.Attrs = w.tree.Attrs
	}
	entry.Mode = Perm(entry.Mode.beneath(mode, original.typ))
	switch original.typ {
	case File:
		entry.Content = Content{set: true, source: here.source.join(name), within: here.source}
		entry.Secret = original.mode&0o004 == 0
	case Link:
		if entry.Target, err = readLink(here.source.fd, name); err != nil {
			return here.source.failed("read the link", name, err)
		}
		if os.Geteuid() == 0 && w.staysUsers(original, entry.Target) {
			entry.Owner = Numeric(original.uid)
		}
	case Folder:
		return w.copyFolder(ctx, here, name, entry, original, owned)
	default:
		return fmt.Errorf("%s is a %s, which cannot be copied", here.source.join(name), original.typ)
	}
	if found.typ == Folder && here.purge {
		// Only a purge may clear a directory out of the way.
		if stays, err := w.remove(ctx, here.dir, name, found); err != nil || stays == "" && !w.mend {
			return err
		}
	}
	return w.ensure(ctx, here, name, entry)
}

func (w *walker) copyFolder(ctx context.Context, here *level, name string, entry *Entry, original info, owned bool) error {
	source, err := here.source.enter(name, original)
	if err != nil {
		return err
	}
	defer source.close()
	if self, err := here.source.describe(); err != nil {
		return err
	} else if original.mountedIn(self) {
		// Its content is unknown, which is not to say that there is none.
		return w.folder(ctx, here.dir, name, entry, nil, rules{})
	}
	if owned {
		return w.folder(ctx, here.dir, name, nil, source, rules{})
	}
	return w.folder(ctx, here.dir, name, entry, source, here.rules)
}
