package watch

import (
	"errors"
	"slices"

	"github.com/fsnotify/fsnotify"
)

// errMoved says that a path no longer leads to the file that it led to.
var errMoved = errors.New("it was replaced")

// kernel keeps fsnotify to the one use that is safe: each inode is added under
// one real path, and each path stands for one inode.
type kernel struct {
	// watcher is nil until the first watch, and while no instance is to be had.
	watcher *fsnotify.Watcher
	listen  func(*fsnotify.Watcher)
	byPath  map[string]*kernelWatch
	byInode map[inode]*kernelWatch
}

// kernelWatch is one inotify watch. It bears the path of its first node. The
// others are aliases: the same inode, reached through a bind mount or a new name.
type kernelWatch struct{ nodes []*node }

func (k *kernel) nodesAt(path string) []*node {
	if w := k.byPath[path]; w != nil {
		return w.nodes
	}
	return nil
}

func (k *kernel) add(n *node) error {
	w := k.byInode[n.id]
	if w == nil {
		if err := k.watchPath(n); err != nil {
			return err
		}
		w = &kernelWatch{}
		k.byPath[n.path], k.byInode[n.id] = w, w
	}
	w.nodes = append(w.nodes, n)
	n.watch = w
	return nil
}

func (k *kernel) watchPath(n *node) error {
	if k.watcher == nil {
		watcher, err := fsnotify.NewWatcher()
		if err != nil {
			return err
		}
		k.watcher = watcher
		k.listen(watcher)
	}
	// No event is read while fsnotify adds a watch, so that must not be the call that hangs.
	if err := n.remote.ping(); err != nil {
		return err
	}
	// Adding another inode than the one on record would take its events from its rightful name.
	if !n.isInPlace() {
		return errMoved
	}
	if err := k.watcher.Add(n.path); err != nil {
		return err
	}
	if !n.isInPlace() {
		_ = k.watcher.Remove(n.path)
		return errMoved
	}
	return nil
}

// isInPlace reports whether the node's path still leads to what it led to.
func (n *node) isInPlace() bool {
	now, _ := n.look()
	return now.id == n.id && now.mount == n.mount
}

// remove ends n's watch, if it has one, and gives the aliases that have lost theirs with it.
func (k *kernel) remove(n *node) []*node {
	w := n.watch
	if w == nil {
		return nil
	}
	if w.nodes[0] != n {
		n.watch = nil
		w.nodes = slices.DeleteFunc(w.nodes, func(alias *node) bool { return alias == n })
		return nil
	}
	_ = k.watcher.Remove(n.path) // The kernel may have dropped it already.
	delete(k.byPath, n.path)
	delete(k.byInode, n.id)
	for _, holder := range w.nodes {
		holder.watch = nil
	}
	return w.nodes[1:]
}

// lost lists the nodes whose watch the kernel has dropped, or whose path leads elsewhere now.
func (k *kernel) lost() []*node {
	if k.watcher == nil {
		return nil
	}
	live := map[string]bool{}
	for _, path := range k.watcher.WatchList() {
		live[path] = true
	}
	var lost []*node
	for path, w := range k.byPath {
		for _, n := range w.nodes {
			if !live[path] || !n.isInPlace() {
				lost = append(lost, n)
			}
		}
	}
	return lost
}

func (k *kernel) close() {
	if k.watcher != nil {
		k.watcher.Close()
	}
	clear(k.byPath)
	clear(k.byInode)
}
