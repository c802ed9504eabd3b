package foreign

import (
	"hash/maphash"
	"sync"

	"tend/internal/base/pathname"
)

// eras tells the writes of modules that events have woken from all others. Without it, two modules
// that write to a path which both watch would wake each other for ever.
type eras struct {
	seed  maphash.Seed
	mu    sync.Mutex
	paths map[string]*era
}

// era lasts until a path is changed by anything but a woken module.
type era struct {
	number, stamp uint64
	// writers counts the woken modules that are running.
	writers int
}

// of gives a number that grows with each new era of any of the paths.
func (e *eras) of(paths []string) (sum uint64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, path := range paths {
		if e.paths[path] == nil {
			e.paths[path] = &era{}
		}
		sum += e.observe(path).number
	}
	return sum
}

func (e *eras) observe(path string) *era {
	current := e.paths[path]
	if now := stamp(e.seed, "", path); now != current.stamp {
		if current.stamp = now; current.writers == 0 {
			current.number++
		}
	}
	return current
}

// woken puts what happens to the paths down to a woken module, until done is called.
func (e *eras) woken(paths []string) (done func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var reached []string
	for known := range e.paths {
		for _, path := range paths {
			if pathname.Within(known, path) || pathname.Within(path, known) {
				e.observe(known).writers++
				reached = append(reached, known)
			}
		}
	}
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, path := range reached {
			e.observe(path).writers--
		}
	}
}
