package watch

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"tend/internal/base/pathname"
)

// shortage is a reason for polling that an operator can do something about. It is the text of the warning.
type shortage string

const (
	noWatches   shortage = "out of inotify watches, so some paths are polled; raise the sysctl fs.inotify.max_user_watches"
	noInstances shortage = "out of inotify instances or open files, so paths are polled; raise the sysctl fs.inotify.max_user_instances, or the limit on open files"
	noAccess    shortage = "a folder cannot be watched, so it is polled"
	noAnswer    shortage = "a mount does not answer, so the paths on it wait until it does"
)

// snapshot is how a polled node looked last time.
type snapshot struct {
	self signature
	// stamp changes with the set of a directory's entries.
	stamp   signature
	entries map[string]signature
	// complete is set when entries holds all that there were, not only those with a node.
	complete bool
	// besideWatch is set on a remote mount, whose watch reports only what this machine changes.
	besideWatch bool
	// remotes is the trie's, since any entry may be one's mount point.
	remotes remotes
}

// fallBack polls a node that could not be watched or read.
func (t *trie) fallBack(n *node, cause error) {
	t.startPolling(n)
	n.snapshot.besideWatch = false
	reason := noAccess
	switch {
	case pathname.IsAbsent(cause), errors.Is(cause, errMoved), errors.Is(cause, unix.EINVAL), n.silent:
		return // An event is on its way, or none was expected.
	case errors.Is(cause, errNoAnswer):
		reason = noAnswer
	case errors.Is(cause, unix.ENOSPC):
		reason = noWatches
	case errors.Is(cause, unix.EMFILE), errors.Is(cause, unix.ENFILE):
		reason = noInstances
	}
	if !t.warned[reason] {
		t.warned[reason] = true
		t.log.Warn(string(reason), "path", n.path, "error", cause)
	}
}

// staysPolled reports whether a polled node lacks nothing that may come back.
func (n *node) staysPolled() bool { return n.silent || n.snapshot.besideWatch }

// countUnwatched gives how many nodes are polled in place of a watch.
func (t *trie) countUnwatched() (count int) {
	for n := range t.polled {
		if !n.snapshot.besideWatch {
			count++
		}
	}
	return count
}

// reportRecovery says when all that can send events is watched again.
func (t *trie) reportRecovery() {
	for n := range t.polled {
		if !n.staysPolled() {
			return
		}
	}
	if len(t.warned) > 0 {
		clear(t.warned)
		t.log.Info("no path is polled for lack of a watch any more")
	}
}

func (t *trie) startPolling(n *node) {
	if n.snapshot != nil {
		return
	}
	n.snapshot = &snapshot{self: signSelf(n), stamp: signListing(n), entries: map[string]signature{}, remotes: t.remotes}
	for name := range n.children {
		n.snapshot.include(n, name)
	}
	t.polled[n] = struct{}{}
	t.beganPolling = true
}

// include starts following an entry of dir. It does nothing to a nil snapshot.
func (s *snapshot) include(dir *node, name string) {
	if s == nil {
		return
	}
	if _, known := s.entries[name]; !known {
		now := s.signEntry(dir, name)
		// If it is new since the last look, that is still news to those who list the directory.
		now.doubtful = now.doubtful || s.complete
		s.entries[name] = now
	}
}

// includeAll starts following every entry of dir. It does nothing to a nil snapshot.
func (s *snapshot) includeAll(dir *node, entries []fs.DirEntry) {
	if s == nil {
		return
	}
	for _, entry := range entries {
		s.include(dir, entry.Name())
	}
	s.complete = true
}

func (s *snapshot) signEntry(dir *node, name string) signature {
	path := dir.pathOf(name)
	// Only files that were asked for by name are read: reading some has effects.
	now := signOn(s.remotes.holding(path), path, dir.silent, dir.children[name] != nil)
	if !dir.silent && now.access == (access{}) {
		// An entry that was repaired and deleted again between two looks shows only in its directory.
		now.changed, now.doubtful = s.stamp.changed, s.stamp.doubtful
	}
	return now
}

// poll turns what has changed in a polled node into events, and has it watched again if it can be.
func (t *trie) poll(n *node) {
	if n.facts == nil || n.snapshot == nil {
		return
	}
	if t.canWatch(n) {
		t.invalidate(n)
		return
	}
	if n.remote.hangs() {
		return
	}
	if now := signSelf(n); n.snapshot.self.update(now, n.silent) {
		what := altered
		if now.access != n.access {
			what = replaced
		}
		t.changed(n, what)
	}
	if n.isDir() {
		t.pollEntries(n)
	}
}

func (t *trie) pollEntries(dir *node) {
	s := dir.snapshot
	if s.stamp.update(signListing(dir), false) {
		t.wakeListers(dir)
	}
	if dir.listed() {
		entries, _ := dir.readDir() // Those already known are still looked at.
		s.includeAll(dir, entries)
	} else {
		s.complete = false
	}
	for name, last := range s.entries {
		now := s.signEntry(dir, name)
		// A folder that has left and come back may look as it did at the last poll, while its node has seen it go.
		child := dir.children[name]
		outdated := child != nil && child.facts != nil && !dir.silent && child.id != now.id
		what := replaced
		if !outdated && child != nil && now.id == last.id && now.access.is(unix.S_IFDIR) && last.access.is(unix.S_IFDIR) {
			what = altered
		}
		if last.update(now, dir.silent) || outdated {
			t.entryChanged(dir, name, what)
		}
		s.entries[name] = last
		if dir.children[name] == nil && (!s.complete || now.access == (access{})) {
			delete(s.entries, name)
		}
	}
}

// canWatch reports whether the reason for polling n has passed.
func (t *trie) canWatch(n *node) bool {
	if n.staysPolled() {
		return false
	}
	now, err := n.look()
	if err != nil || now.id != n.id {
		return err == nil || pathname.IsAbsent(err)
	}
	if n.listed() {
		path := n.path + "/."
		dir, err := ask(n.remote, func() (*os.File, error) { return os.Open(path) })
		if err != nil {
			return false
		}
		dir.Close()
	}
	return !n.needsEvents() || n.watch != nil || t.kernel.add(n) == nil
}
