package engine

import (
	"path"
	"sync"
)

// pathIndex knows the paths that a purge must spare. Workers read it while the driver changes it.
type pathIndex struct {
	mu sync.RWMutex
	// uses counts, for each path, its claims and its children in the index.
	uses map[string]int32
}

func newPathIndex() *pathIndex { return &pathIndex{uses: map[string]int32{}} }

func (index *pathIndex) add(paths []string) {
	index.mu.Lock()
	defer index.mu.Unlock()
	for _, at := range paths {
		for index.uses[at]++; index.uses[at] == 1 && at != path.Dir(at); index.uses[at]++ {
			at = path.Dir(at)
		}
	}
}

func (index *pathIndex) remove(paths []string) {
	index.mu.Lock()
	defer index.mu.Unlock()
	for _, at := range paths {
		for index.uses[at]--; index.uses[at] == 0; index.uses[at]-- {
			if delete(index.uses, at); at == path.Dir(at) {
				break
			}
			at = path.Dir(at)
		}
	}
}

// has reports whether the path, or one beneath it, is in the index.
func (index *pathIndex) has(path string) bool {
	index.mu.RLock()
	defer index.mu.RUnlock()
	return index.uses[path] > 0
}
