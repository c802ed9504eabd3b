package engine

import (
	"fmt"

	"tend/internal/model/report"
	"tend/resource"
)

// repos has, for each repository, the packages that come after it only because any of them may be drawn from it.
//
// While one has failed, those edges are out of the scheduler, or it would block every package and all that needs one.
// A package that has yet to be right still makes no change, since it might then come from the wrong place.
type repos map[resource.ID]map[resource.ID]struct{}

// noteRepoLinks follows the edges of an update into the scheduler.
func (e *Engine) noteRepoLinks(update Update) {
	for repo, packages := range e.repos {
		for _, link := range update.Unlinked {
			if link.From == repo {
				delete(packages, link.To)
			}
		}
		for _, id := range update.Removed {
			if delete(packages, id); id == repo {
				delete(e.repos, repo)
			}
		}
	}
	for _, link := range update.Linked {
		if !link.Value.FromRepo {
			delete(e.repos[link.From], link.To)
			continue
		}
		if e.repos[link.From] == nil {
			e.repos[link.From] = map[resource.ID]struct{}{}
		}
		if e.repos[link.From][link.To] = struct{}{}; e.hasFailed(link.From) {
			e.scheduler.Unlink(link.From, link.To)
		}
	}
}

func (e *Engine) hasFailed(id resource.ID) bool {
	return e.members.Get(id).last.outcome == report.Failed
}

// followRepo is called after each run, with the outcome of the one before.
func (e *Engine) followRepo(m *member, before report.Outcome) {
	failed := m.last.outcome == report.Failed
	if failed == (before == report.Failed) || e.declared(m.id) != m {
		return
	}
	for id := range e.repos[m.id] {
		if failed {
			e.scheduler.Unlink(m.id, id)
		} else if e.scheduler.Link(m.id, id, false); e.hasFailed(id) {
			e.scheduler.Resume(id)
		}
	}
}

// lackingRepo is nil if no repository keeps the member from making changes.
func (e *Engine) lackingRepo(m *member) error {
	if m.succeeded {
		return nil
	}
	var first resource.ID
	for repo, packages := range e.repos {
		if _, draws := packages[m.id]; draws && e.hasFailed(repo) && (first == resource.ID{} || repo.Compare(first) < 0) {
			first = repo
		}
	}
	if first == (resource.ID{}) {
		return nil
	}
	return resource.Missing(fmt.Errorf("it may come from %s, which has failed", first))
}
