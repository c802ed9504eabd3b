package watch

import (
	"log/slog"
	"strings"

	"github.com/fsnotify/fsnotify"

	"tend/internal/base/pathname"
	"tend/resource"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// trie holds the nodes that targets lead through. The hub's lock guards it.
//
// A directory is always armed before any entry of it is looked at. So whatever
// the trie believes is either true, or about to be corrected by an event.
type trie struct {
	log     *slog.Logger
	root    *node
	kernel  kernel
	marks   marks
	mounts  mountTable
	remotes remotes

	// stale lists the nodes to resolve afresh, and due the subscriptions to notify after that.
	stale []*node
	due   []*Subscription

	polled       map[*node]struct{}
	beganPolling bool
	warned       map[shortage]bool
}

func newTrie(log *slog.Logger, listen func(*fsnotify.Watcher), hear func(fd int) error) *trie {
	return &trie{
		log:     log,
		root:    &node{},
		kernel:  kernel{listen: listen, byPath: map[string]*kernelWatch{}, byInode: map[inode]*kernelWatch{}},
		marks:   marks{log: log, listen: hear},
		remotes: remotes{},
		polled:  map[*node]struct{}{},
		warned:  map[shortage]bool{},
	}
}

// resolve walks a target's path as the kernel would, and hooks the target to each link and to the end.
func (t *trie) resolve(target *target) {
	at, rest, links := t.root, strings.TrimLeft(target.path, "/"), 0
	t.probe(at)
	for rest != "" && at.isDir() {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		rest = strings.TrimLeft(rest, "/")
		if name == "." || name == ".." && at == t.root {
			continue
		}
		if name == ".." {
			target.attach(at, resource.Entry)
			at = at.parent
			continue
		}
		dir := at
		at = t.child(dir, name)
		follow := rest != "" || target.follow
		if follow || target.scope != resource.Entry || t.mounts.has(dir.path, name) {
			t.probe(at)
		}
		if follow && at.link != "" && links < maxLinks {
			links++
			target.attach(at, resource.Entry)
			rest = strings.TrimLeft(at.link+"/"+rest, "/")
			if at.link[0] == '/' {
				dir = t.root
			}
			at = dir
		}
	}
	if !at.isDir() || target.scope == resource.Entry {
		if target.attach(at, resource.Entry); target.witnessed && rest == "" && at.parent != nil {
			t.marks.add(at.parent)
		}
		return
	}
	target.attach(at, target.scope)
	t.expand(at)
}

// child gives the node for an entry of dir, whose changes are seen from now on.
func (t *trie) child(dir *node, name string) *node {
	t.arm(dir)
	n := dir.children[name]
	if n == nil {
		if dir.children == nil {
			dir.children = map[string]*node{}
		}
		n = &node{parent: dir, name: name}
		dir.children[name] = n
		dir.snapshot.include(dir, name)
	}
	return n
}

// probe finds out what n is, unless that is known.
func (t *trie) probe(n *node) {
	if n.facts != nil {
		return
	}
	n.facts = &facts{path: "/", mounted: true}
	if n.parent != nil {
		n.path, n.mounted = n.parent.pathOf(n.name), t.mounts.has(n.parent.path, n.name)
	}
	var err error
	n.remote = t.remotes.holding(n.path)
	n.appearance, err = n.look()
	switch {
	case pathname.IsAbsent(err):
		return
	case err != nil:
		t.fallBack(n, err)
		return
	case n.parent != nil && n.id.device == n.parent.id.device:
		n.silent = n.parent.silent
	default:
		path := n.path
		n.silent, _ = ask(n.remote, func() (bool, error) { return isSilent(path), nil })
	}
	if n.mounted {
		t.arm(n)
	}
}

// arm has n watched, or else polled. On a remote mount it is both.
func (t *trie) arm(n *node) {
	switch {
	case n.watch != nil || n.snapshot != nil:
	case n.silent:
		t.startPolling(n)
	default:
		if err := t.kernel.add(n); err != nil {
			t.fallBack(n, err)
		} else if n.remote != nil {
			t.startPolling(n)
			n.snapshot.besideWatch = true
		}
	}
}

// expand arms a listed directory, and those of its entries whose changes it does not report.
func (t *trie) expand(dir *node) {
	t.arm(dir)
	entries, err := dir.readDir()
	if err != nil {
		t.fallBack(dir, err)
	}
	dir.snapshot.includeAll(dir, entries)
	inTree := dir.inTree()
	for _, entry := range entries {
		if inTree && entry.IsDir() || t.mounts.has(dir.path, entry.Name()) {
			t.adopt(t.child(dir, entry.Name()))
		}
	}
}

// adopt keeps an entry of a listed directory in the trie, if it needs events of its own.
func (t *trie) adopt(n *node) {
	t.probe(n)
	if n.listed() {
		t.expand(n)
	}
	t.prune(n)
}

// remove lets go of all that only target needed.
func (t *trie) remove(target *target) { t.release(target.detach()) }

// release prunes the nodes of a chain of detached hooks.
func (t *trie) release(first *hook) {
	for h := first; h != nil; h = h.sibling {
		if h.reach != resource.Entry {
			t.pruneBeneath(h.node)
		}
		t.prune(h.node)
	}
}

// prune lets go of n and its ancestors, as far as nothing needs them.
func (t *trie) prune(n *node) {
	for n.parent != nil {
		parent := n.parent
		if !t.trim(n) {
			return
		}
		n = parent
	}
	if n == t.root && n.facts != nil && n.hooks == nil && len(n.children) == 0 {
		t.forget(n)
	}
}

func (t *trie) pruneBeneath(dir *node) {
	if dir.facts == nil || dir.inTree() {
		return
	}
	for _, n := range dir.children {
		t.pruneBeneath(n)
		t.trim(n)
	}
}

// trim lets go of as much of n as is not needed, and reports whether that was all of it.
func (t *trie) trim(n *node) bool {
	if n.inUse() {
		if n.isDir() && !n.needsEvents() {
			t.disarm(n)
		} else if n.isDir() && n.witnessed == 0 {
			t.marks.remove(n)
		}
		return false
	}
	t.forget(n)
	delete(n.parent.children, n.name)
	n.parent = nil
	return true
}

// forget throws away what is known of n.
func (t *trie) forget(n *node) {
	if n.facts != nil {
		t.disarm(n)
		n.facts = nil
	}
}

func (t *trie) disarm(n *node) {
	t.stale = append(t.stale, t.kernel.remove(n)...)
	t.marks.remove(n)
	n.snapshot = nil
	delete(t.polled, n)
}

// find gives the node at a real path, or nil.
func (t *trie) find(path string) *node {
	n := t.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if n == nil || n.facts == nil {
			return nil
		}
		n = n.children[name]
	}
	return n
}
