package watch

import (
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"tend/internal/base/syscalls"
	"tend/resource"
)

// node is one name in a real directory. Its ancestors are all directories, never links.
type node struct {
	// parent is nil for the root, and for a node that has left the trie.
	parent *node
	name   string
	hooks  *hook
	// facts is nil until someone needs to know what is there. For a plain
	// file nobody does, so it costs no system call and little memory.
	*facts
}

// facts is what a node was when it was last looked at.
type facts struct {
	path string
	appearance
	// mounted is set for a mount point, whose changes are not reported to its parent.
	mounted bool
	// silent is set on filesystems that send no events, such as /proc.
	silent bool
	// remote is nil on a local filesystem.
	remote *remote

	children map[string]*node
	// listers counts the hooks that reach the directory's entries, and trees those that reach all beneath.
	listers, trees int
	watch          *kernelWatch
	// snapshot is set while the node is polled.
	snapshot *snapshot
	// witnessed counts the hooks of witnessed targets on the directory's entries.
	witnessed int
	// marked is set once fanotify has been asked to report on them, and key if it does.
	marked bool
	key    folderKey
}

// appearance is what the kernel says of a path.
type appearance struct {
	id     inode
	access access
	// mount tells a filesystem from one that took its place, and with it its device number.
	mount uint64
	// link is where a symbolic link points.
	link string
}

// look gives what n's path leads to now.
func (n *node) look() (appearance, error) {
	path := n.path
	return ask(n.remote, func() (now appearance, err error) {
		now.mount = mountOf(path)
		if now.id, now.access, err = lstat(path); err == nil && now.access.is(unix.S_IFLNK) {
			now.link, err = os.Readlink(path)
		}
		return now, err
	})
}

func (n *node) readDir() ([]os.DirEntry, error) {
	path := n.path
	return ask(n.remote, func() ([]os.DirEntry, error) { return os.ReadDir(path) })
}

type inode struct{ device, number uint64 }

// access is a file's type, and who may use it. It is zero if there is no file.
type access struct{ mode, uid, gid uint32 }

func (a access) is(fileType uint32) bool { return a.mode&unix.S_IFMT == fileType }

func identify(stat *unix.Stat_t) (inode, access) {
	return inode{uint64(stat.Dev), stat.Ino}, access{stat.Mode, stat.Uid, stat.Gid} //nolint:unconvert // Dev is narrower on some architectures.
}

// lstat gives zero values with its error.
func lstat(path string) (inode, access, error) {
	var stat unix.Stat_t
	err := syscalls.Uninterrupted(func() error { return unix.Lstat(path, &stat) })
	id, access := identify(&stat)
	return id, access, err
}

// mountOf gives a number for the mount that path is on. Before Linux 6.8 it may be reused.
func mountOf(path string) uint64 {
	var stat unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, unix.STATX_MNT_ID_UNIQUE, &stat)
	return stat.Mnt_id
}

func (n *node) isDir() bool { return n.facts != nil && n.access.is(unix.S_IFDIR) }

func (n *node) pathOf(name string) string { return path.Join(n.path, name) }

// inTree reports whether a Tree watch reaches the entries of n, which is a directory or nil.
func (n *node) inTree() bool {
	for ; n != nil; n = n.parent {
		if n.trees > 0 {
			return true
		}
	}
	return false
}

// listed reports whether someone watches all the entries of n.
func (n *node) listed() bool { return n.isDir() && (n.listers > 0 || n.inTree()) }

// needsEvents reports whether the events of n's parent are not enough.
func (n *node) needsEvents() bool {
	return n.facts != nil && (n.mounted || len(n.children) > 0 || n.listed())
}

// inUse reports whether n, which is not the root, must stay in the trie.
func (n *node) inUse() bool {
	if n.hooks != nil || n.facts == nil {
		return n.hooks != nil
	}
	return len(n.children) > 0 || n.listed() || n.mounted && n.parent.listed()
}

// target is one watched path of a subscription.
type target struct {
	subscription      *Subscription
	path              string
	scope             resource.Scope
	follow, witnessed bool
	// hooks chains through hook.sibling.
	hooks *hook
}

func newTarget(s *Subscription, w resource.Watch, witnessed bool) target {
	t := target{subscription: s, path: w.Path, scope: w.Scope, follow: w.Follow, witnessed: witnessed}
	if !path.IsAbs(t.path) {
		t.path, _ = filepath.Abs(t.path)
	}
	return t
}

// hook ties a target to a node: the one where its path ends, or a link on the way there.
type hook struct {
	target     *target
	node       *node
	prev, next *hook
	sibling    *hook
	reach      resource.Scope
}

func (t *target) attach(n *node, reach resource.Scope) {
	h := &hook{target: t, node: n, next: n.hooks, sibling: t.hooks, reach: reach}
	if n.hooks != nil {
		n.hooks.prev = h
	}
	n.hooks, t.hooks = h, h
	h.count(1)
}

// detach unties the target, and gives the first of the hooks that it had.
func (t *target) detach() *hook {
	first := t.hooks
	t.hooks = nil
	for h := first; h != nil; h = h.sibling {
		if h.prev == nil {
			h.node.hooks = h.next
		} else {
			h.prev.next = h.next
		}
		if h.next != nil {
			h.next.prev = h.prev
		}
		h.count(-1)
	}
	return first
}

func (h *hook) count(delta int) {
	if h.target.witnessed && h.node.parent != nil {
		h.node.parent.witnessed += delta
	}
	if h.reach != resource.Entry {
		h.node.listers += delta
	}
	if h.reach == resource.Tree {
		h.node.trees += delta
	}
}
