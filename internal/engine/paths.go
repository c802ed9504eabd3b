package engine

import (
	"path"
	"sync"
)

// pathIndex knows the paths that a purge must spare. Workers read it while the driver changes it.
type pathIndex struct {
	mu   sync.RWMutex
	uses map[string]pathUses
}

// pathUses counts the claims on a path, and its children in the index.
type pathUses struct{ claims, children int32 }

func newPathIndex() *pathIndex { return &pathIndex{uses: map[string]pathUses{}} }

func (index *pathIndex) add(paths []string) { index.change(paths, 1) }

func (index *pathIndex) remove(paths []string) { index.change(paths, -1) }

func (index *pathIndex) change(paths []string, by int32) {
	index.mu.Lock()
	defer index.mu.Unlock()
	for _, at := range paths {
		change := pathUses{claims: by}
		for index.adjust(at, change) && at != path.Dir(at) {
			at, change = path.Dir(at), pathUses{children: by}
		}
	}
}

// adjust reports whether the path entered or left the index.
func (index *pathIndex) adjust(at string, change pathUses) bool {
	uses, existed := index.uses[at]
	uses = pathUses{uses.claims + change.claims, uses.children + change.children}
	if uses == (pathUses{}) {
		delete(index.uses, at)
		return true
	}
	index.uses[at] = uses
	return !existed
}

func (index *pathIndex) lookup(path string) pathUses {
	index.mu.RLock()
	defer index.mu.RUnlock()
	return index.uses[path]
}

func (index *pathIndex) manages(path string) bool { return index.lookup(path) != pathUses{} }

func (index *pathIndex) claims(path string) bool { return index.lookup(path).claims > 0 }

// folders lists the paths that have others beneath them.
func (index *pathIndex) folders() []string {
	index.mu.RLock()
	defer index.mu.RUnlock()
	var folders []string
	for at, uses := range index.uses {
		if uses.children > 0 {
			folders = append(folders, at)
		}
	}
	return folders
}
