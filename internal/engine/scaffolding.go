package engine

import (
	"path"
	"sync"

	"tend/internal/host/state"
	"tend/resource"
)

// scaffoldingKind is that of the records which each stand for one path of the scaffolding. It is stored, so it never changes.
const scaffoldingKind = "undo:scaffolding"

// scaffolding implements inner.Scaffolding. Workers use it while the driver prunes it.
type scaffolding struct {
	store *state.Store

	mu    sync.Mutex
	paths map[string]bool
	// stale is set when a resource has gone since the last pruning. It belongs to the driver.
	stale bool
}

func (s *scaffolding) Has(at string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paths[at]
}

func (s *scaffolding) Leave(at string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths[at] = true
	s.store.Update(resource.ID{Kind: scaffoldingKind, Name: at}, func(r *state.Record) { r.Paths = []string{at} })
}

func (s *scaffolding) Drop(at string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(at)
}

func (s *scaffolding) drop(at string) {
	delete(s.paths, at)
	s.store.Update(resource.ID{Kind: scaffoldingKind, Name: at}, func(r *state.Record) { *r = state.Record{} })
}

// standingScaffolding is for a rollback, which must not take down what was there before its run.
type standingScaffolding struct{ *scaffolding }

func (standingScaffolding) Has(string) bool { return false }

// pruneScaffolding gives up what no undo that is still to come could take down.
func (e *Engine) pruneScaffolding() {
	s := &e.scaffolding
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stale || len(s.paths) == 0 || e.incomplete || e.held || len(e.departed)+len(e.undoing) > 0 {
		return
	}
	used, trees := map[string]bool{"/": true}, map[string]bool{}
	for id := range e.undoable {
		spec := e.members.Get(id).Spec
		for _, at := range spec.Paths() {
			if spec.Relations.Tree {
				trees[at] = true
			}
			for ; !used[at]; at = path.Dir(at) {
				used[at] = true
			}
		}
	}
	for at := range s.paths {
		above := at
		for above != "/" && !trees[above] {
			above = path.Dir(above)
		}
		if !used[at] && !trees[above] {
			s.drop(at)
		}
	}
	s.stale = false
}
