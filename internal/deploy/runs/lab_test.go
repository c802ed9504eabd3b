package runs

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/testkit/clustertest"
)

// roster lets a test say who is alive, which real nodes would take seconds to show.
type roster struct {
	mutex    sync.Mutex
	members  map[string]fleet.Member
	watchers []func(string)
}

func (*roster) Await(context.Context) {}

func (r *roster) Members() (members []fleet.Member, known bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.members)) {
		members = append(members, r.members[name])
	}
	return members, true
}

func (r *roster) Member(name string) (fleet.Member, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	member, ok := r.members[name]
	return member, ok
}

func (r *roster) Watch(changed func(string)) func() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.watchers = append(r.watchers, changed)
	return func() {}
}

func (r *roster) set(name string, role fleet.Role, alive bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.members[name] = fleet.Member{Name: name, Role: role, Alive: alive}
	for _, changed := range r.watchers {
		changed(name)
	}
}

// shelf has every revision but one.
type shelf struct {
	mutex sync.Mutex
	kept  []deploy.RevisionID
}

func (*shelf) Has(_ context.Context, id deploy.RevisionID) (bool, error) { return id != "missing", nil }

func (*shelf) Fit(_ context.Context, needed, wanted []deploy.RevisionID) ([]deploy.RevisionID, error) {
	return slices.Concat(needed, wanted), nil
}

func (s *shelf) Prune(_ context.Context, keep []deploy.RevisionID) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.kept = keep
	return nil
}

// strangers keeps the keys of scripted nodes where the voter will not sweep them up for belonging to no member.
type strangers struct{ fleet.Store }

func (s strangers) OwnKey(class, subject, node string) string {
	return fleet.Public + s.Store.OwnKey(class, subject, node)
}

func (s strangers) Owner(key string) string {
	return s.Store.Owner(strings.TrimPrefix(key, fleet.Public))
}

// lab is a real store, with scripted nodes in production.
type lab struct {
	testing.TB
	*Service
	config Config
	roster *roster
	shelf  *shelf
}

const production = deploy.DefaultEnvironment

var ann = deploy.Act{By: "ann", Reason: "it is needed"}

func newLab(t testing.TB) *lab {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	l := &lab{TB: t, roster: &roster{members: map[string]fleet.Member{}}, shelf: &shelf{}}
	l.roster.set("v1", fleet.Voter, true)
	l.config = Config{Node: "v1", Store: strangers{clustertest.Found(t).Store()}, Roster: l.roster, Shelf: l.shelf}
	l.Service = New(l.config)
	return l
}

func (l *lab) coordinate() (stop func()) {
	stop = spawn(l.Context(), New(l.config).Coordinate)
	l.Cleanup(stop)
	return stop
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil && !errors.Is(l.Context().Err(), context.Canceled) {
		l.Error(err)
	}
}

func (l *lab) post(class, node string, value []byte) {
	_, err := l.store.Commit(l.Context(), nil, fleet.Write{Key: l.store.OwnKey(class, production, node), Value: value})
	l.must(err)
}

// script lets a test alter what a node says about a revision.
type script struct {
	plan   func(node string, revision deploy.RevisionID, plan *deploy.NodePlan)
	report func(node string, report *deploy.Report)
}

// follow starts nodes that do as they are ordered.
func (l *lab) follow(s script, nodes ...string) {
	for _, node := range nodes {
		l.roster.set(node, fleet.Client, true)
		l.post(deploy.ReportClass, node, encode(deploy.Report{Version: deploy.Version, Settled: true}))
		l.Cleanup(spawn(l.Context(), func(ctx context.Context) {
			var posted []byte
			l.store.Follow(ctx, deploy.OrdersPrefix+production, func(entries []fleet.Entry, _ bool) {
				for _, entry := range last(entries, 1) {
					order, err := decode[deploy.Order](entry)
					l.must(err)
					posted = l.obey(s, node, order, posted)
				}
			})
		}))
	}
}

func (l *lab) obey(s script, node string, order deploy.Order, posted []byte) []byte {
	release := order.Stable
	if order.Trial.Admits(node) {
		release = order.Trial.Release
	}
	report := deploy.Report{Version: deploy.Version, Run: release.Run, Revision: release.Revision, Settled: true}
	if s.report != nil {
		s.report(node, &report)
	}
	text := encode(report)
	if !bytes.Equal(text, posted) {
		l.post(deploy.ReportClass, node, text)
	}
	if request := order.Plan; request != nil {
		policies, err := l.Policies(l.Context())
		l.must(err)
		plan := deploy.NodePlan{Version: deploy.Version, Run: request.Run, Policies: deploy.Fingerprint(policies, production), Edits: []deploy.Edit{{ID: motd, Action: "change"}}}
		for _, policy := range policies {
			plan.Verdicts = append(plan.Verdicts, verdictOn(policy))
		}
		if s.plan != nil {
			s.plan(node, request.Revision, &plan)
		}
		sealed, err := deploy.SealPlan(plan, request.Recipient)
		l.must(err)
		l.post(deploy.PlanClass, node, sealed)
	}
	return text
}

func (l *lab) submit(revision deploy.RevisionID, approve bool) int {
	l.Helper()
	run, err := l.Submit(l.Context(), production, revision, deploy.Request{Rollout: deploy.Rollout{Bake: new(deploy.Span)}}, approve, ann)
	if err != nil {
		l.Fatal(err)
	}
	return run.ID
}

func (l *lab) eventually(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			runs, _ := l.Runs(l.Context(), "", 3)
			l.Fatalf("never saw %s; the runs: %s", what, encode(runs))
		}
	}
}

func (l *lab) await(id int, state deploy.State) (run deploy.Run) {
	l.Helper()
	l.eventually(string(state), func() bool {
		run, _ = l.Run(l.Context(), id)
		return run.State == state || run.State.Ended()
	})
	if run.State != state {
		l.Fatalf("run %d is %s, not %s: %s", id, run.State, state, run.Reason)
	}
	return run
}

func (l *lab) order() deploy.Order {
	entry, err := l.store.Get(l.Context(), deploy.OrdersPrefix+production)
	l.must(err)
	order, err := decode[deploy.Order](entry)
	l.must(err)
	return order
}

func (l *lab) count(prefix string) int {
	keys, err := l.store.Keys(l.Context(), prefix)
	l.must(err)
	return len(keys)
}

func (l *lab) install(name string, level deploy.Level, source string) {
	l.must(l.InstallPolicy(l.Context(), deploy.Policy{Name: name, Level: level, Source: source}, ann, nil))
}
