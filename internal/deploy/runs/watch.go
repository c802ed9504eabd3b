package runs

import (
	"bytes"
	"context"
	"sync"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// watcher turns what is followed into events. One goroutine does all that it does.
type watcher struct {
	*Service
	each    func(deploy.Event)
	inbox   chan func()
	follows sync.WaitGroup
	// unread counts the prefixes that have yet to be listed. Nothing is news until ready has been called.
	unread int
	live   bool
	// runs has the version of each key, reports those of each environment, and nodes what was last said of each.
	runs    map[string]int64
	reports map[string]reports
	nodes   map[string]deploy.Node
	// unfollow has what ends the following of each environment's reports.
	unfollow map[string]func()
}

// Watch reports a node that leaves as not alive, and without a report.
func (s *Service) Watch(ctx context.Context, ready func(), each func(deploy.Event)) {
	w := watcher{
		Service: s, each: each, inbox: make(chan func()),
		runs: map[string]int64{}, reports: map[string]reports{}, nodes: map[string]deploy.Node{}, unfollow: map[string]func(){},
	}
	defer w.follows.Wait()
	changed := newBell()
	defer s.roster.Watch(func(string) { changed.ring() })()
	s.roster.Await(ctx)
	w.follow(ctx, runsPrefix, w.takeRuns)
	w.takeMembers(ctx)
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			w.takeMembers(ctx)
		case take := <-w.inbox:
			take()
		}
		if !w.live && w.unread == 0 {
			w.live = true
			ready()
		}
	}
}

func (w *watcher) follow(ctx context.Context, prefix string, take func([]fleet.Entry, bool)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	w.unread++
	listed := sync.OnceFunc(func() { w.unread-- })
	w.follows.Go(func() {
		w.store.Follow(ctx, prefix, func(entries []fleet.Entry, whole bool) {
			select {
			case w.inbox <- func() {
				if listed(); ctx.Err() == nil {
					take(entries, whole)
				}
			}:
			case <-ctx.Done():
			}
		})
	})
	return func() { cancel(); listed() }
}

func (w *watcher) takeRuns(entries []fleet.Entry, whole bool) {
	known := w.runs
	if whole {
		w.runs = map[string]int64{}
	}
	for _, entry := range entries {
		before := known[entry.Key]
		if w.runs[entry.Key] = entry.Version; entry.Version == 0 {
			delete(w.runs, entry.Key)
		} else if w.live && entry.Version != before {
			if run, err := decode[record](entry); err == nil {
				w.each(deploy.Event{At: time.Now().UTC(), Run: &run.Run})
			}
		}
	}
}

func (w *watcher) takeMembers(ctx context.Context) {
	members, _ := w.roster.Members()
	present, inhabited := map[string]bool{}, map[string]bool{}
	for _, member := range members {
		if name := environmentOf(member); w.reports[name] == nil {
			w.followReports(ctx, name)
		}
		present[member.Name], inhabited[environmentOf(member)] = true, true
		w.say(w.reports[environmentOf(member)].node(member))
	}
	for name, node := range w.nodes {
		if !present[name] {
			node.Alive, node.Report = false, nil
			w.say(node)
			delete(w.nodes, name)
		}
	}
	for name, stop := range w.unfollow {
		if !inhabited[name] {
			stop()
			delete(w.unfollow, name)
			delete(w.reports, name)
		}
	}
}

func (w *watcher) followReports(ctx context.Context, environment string) {
	w.reports[environment] = reports{}
	w.unfollow[environment] = w.follow(ctx, w.store.OwnKey(deploy.ReportClass, environment, ""), func(entries []fleet.Entry, whole bool) {
		if w.reports[environment].take(w.store, environment, entries, whole); whole {
			w.takeMembers(ctx)
			return
		}
		for _, entry := range entries {
			if member, ok := w.roster.Member(w.store.Owner(entry.Key)); ok && environmentOf(member) == environment {
				w.say(w.reports[environment].node(member))
			}
		}
	})
}

func (w *watcher) say(node deploy.Node) {
	before := w.nodes[node.Name]
	if w.nodes[node.Name] = node; w.live && !bytes.Equal(encode(before), encode(node)) {
		w.each(deploy.Event{At: time.Now().UTC(), Node: &node})
	}
}
