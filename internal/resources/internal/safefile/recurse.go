package safefile

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"tend/internal/host/safepath"
)

// adjust gives the tree's owner and mode to a file or a link.
func (w *walker) adjust(ctx context.Context, here *level, name string, found info) error {
	at := here.dir.join(name)
	want := Attrs{Owner: w.tree.Owner, Group: w.tree.Group}.over(found, found.mode)
	if found.typ == File {
		want.mode = w.tree.Mode.beneath(want.mode, File)
	} else if want.uid != found.uid {
		// One that cannot be read has been swapped, and an event brings another pass.
		if target, err := readLink(here.dir.fd, name); err != nil || w.staysUsers(found, target) {
			want.uid = found.uid
		}
	}
	switch right := want == found.metadata(); {
	case w.snapshot != nil && (!right || !w.env.Internal.Imminent):
		return w.snapshot.add(ctx, at, here.dir, name, found, true)
	case right:
		return nil
	}
	if w.mend {
		if !w.sawAllLinks(at, found, *here.dir.first) {
			return nil
		}
		w.unsynced = true
		return here.dir.setMetadata(name, found, want)
	}
	// A planted link is refused when its turn comes, so that it cannot hold up the rest.
	w.list.add(at, namer{w.tree.Accounts}.differences(found.metadata(), want)...)
	return nil
}

type inode struct{ dev, ino uint64 }

// sawAllLinks holds back a file until all its hard links have turned up in the
// tree. Who owns the directory now says nothing of who could once plant a link there.
func (w *walker) sawAllLinks(at string, found, parent info) bool {
	if found.links < 2 || found.uid == parent.uid && !safepath.Trusted(found.uid) {
		return true
	}
	id := inode{found.dev, found.ino}
	if w.linked[id] = append(w.linked[id], at); len(w.linked[id]) < int(found.links) {
		return false
	}
	delete(w.linked, id)
	return true
}

// refuseLinked reports the files that sawAllLinks has held back to the end.
func (w *walker) refuseLinked() {
	for _, paths := range slices.SortedFunc(maps.Values(w.linked), slices.Compare) {
		w.note(fmt.Errorf("the owner and mode of %s are left alone: it has hard links outside %s", oneLine(paths[0]), w.tree.Path))
	}
}
