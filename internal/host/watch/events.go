package watch

import (
	"path"
	"strings"

	"github.com/fsnotify/fsnotify"

	"tend/resource"
)

// change says how far an event may have upset what the trie knows.
type change uint8

const (
	written change = iota
	// altered is a change of metadata.
	altered
	// replaced means that the name may lead to something else now.
	replaced
)

func (t *trie) dispatch(event fsnotify.Event) {
	what := written
	switch {
	case event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename):
		what = replaced
	case event.Has(fsnotify.Chmod):
		what = altered
	}
	// fsnotify spells the entries of the root with two slashes, and does not
	// say whether an event comes from a watch on the path or on its parent.
	full := event.Name
	if strings.HasPrefix(full, "//") {
		full = full[1:]
	}
	for _, n := range t.kernel.nodesAt(full) {
		t.changed(n, what)
	}
	if full != "/" {
		for _, dir := range t.kernel.nodesAt(path.Dir(full)) {
			t.entryChanged(dir, path.Base(full), what)
		}
	}
}

// entryChanged takes in a change to an entry of dir, which need not have a node.
func (t *trie) entryChanged(dir *node, name string, what change) {
	n := dir.children[name]
	if n == nil && what == replaced && t.mayAdopt(dir, name) {
		n = t.child(dir, name)
	}
	if n == nil {
		t.wakeListers(dir)
		return
	}
	t.changed(n, what)
}

// mayAdopt reports whether an entry may need a node for the sake of those who list dir.
func (t *trie) mayAdopt(dir *node, name string) bool {
	return dir.inTree() || dir.listers > 0 && t.mounts.has(dir.path, name)
}

func (t *trie) changed(n *node, what change) {
	t.wakeListers(n.parent)
	for h := n.hooks; h != nil; h = h.next {
		t.wake(h.target)
	}
	switch {
	case what == replaced && (n.facts != nil || n.parent != nil && t.mayAdopt(n.parent, n.name)):
		t.invalidate(n)
	case what == altered && n.isDir():
		// New timestamps mean nothing to the paths beneath, but new permissions do.
		if now, _ := n.look(); now.access != n.access {
			t.invalidate(n)
		}
	}
}

// wakeListers wakes those who watch all the entries of dir, which may be nil.
func (t *trie) wakeListers(dir *node) {
	for n := dir; n != nil; n = n.parent {
		if n.trees == 0 && (n != dir || n.listers == 0) {
			continue
		}
		for h := n.hooks; h != nil; h = h.next {
			if h.reach == resource.Tree || h.reach == resource.Children && n == dir {
				t.wake(h.target)
			}
		}
	}
}

func (t *trie) wake(target *target) {
	if s := target.subscription; !s.due {
		s.due = true
		t.due = append(t.due, s)
	}
}

func (t *trie) invalidate(n *node) { t.stale = append(t.stale, n) }

// settle resolves afresh whatever is stale, and gives the subscriptions to notify.
func (t *trie) settle() []*Subscription {
	for len(t.stale) > 0 {
		t.rebuild()
	}
	due := t.due
	t.due = nil
	for _, s := range due {
		s.due = false
	}
	return due
}

// rebuild drops every stale watch before it adds any, since a directory that
// has moved must lose its old name in fsnotify before it gets its new one. It
// prunes last, so that the watches above stay in force throughout.
func (t *trie) rebuild() {
	var loose []*hook
	// Clearing a node makes its aliases stale, so the list can grow.
	for i := 0; i < len(t.stale); i++ {
		t.wakeListers(t.stale[i].parent)
		loose = t.clear(t.stale[i], loose)
	}
	cleared := t.stale
	t.stale = nil
	for _, first := range loose {
		t.resolve(first.target)
		t.wake(first.target)
	}
	for _, n := range cleared {
		if n.parent != nil && t.mayAdopt(n.parent, n.name) {
			t.adopt(n)
		}
		t.prune(n)
	}
	for _, first := range loose {
		t.release(first)
	}
}

// clear forgets n and all beneath it. It adds to loose the first hook of each target that it detaches.
func (t *trie) clear(n *node, loose []*hook) []*hook {
	for n.hooks != nil {
		loose = append(loose, n.hooks.target.detach())
	}
	if n.facts != nil {
		for _, child := range n.children {
			loose = t.clear(child, loose)
			child.parent = nil
		}
	}
	t.forget(n)
	return loose
}
