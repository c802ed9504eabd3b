package board

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// roster is a fleet.Roster. It watches nothing until it is first used.
type roster struct {
	board        *Board
	nodes, alive *table
	// records are by name.
	records  map[string]store.Node
	watchers listeners[func(name string)]
}

// lock takes the board's lock, and starts the roster if need be.
func (r *roster) lock() {
	b := r.board
	if b.mu.Lock(); r.records != nil {
		return
	}
	r.records = map[string]store.Node{}
	r.nodes, r.alive = b.use(store.NodesPrefix, false), b.use(store.SubjectPrefix(store.AliveClass, ""), true)
	r.nodes.read(reader{changed: r.recordChanged, opened: r.opened})
	r.alive.read(reader{changed: r.aliveChanged, opened: r.opened})
}

func (r *roster) isKnown() bool { return r.nodes.isReadable() && r.alive.isReadable() }

func (r *roster) recordChanged(key string, old, now *entry) {
	if sameValue(old, now) {
		return
	}
	if record, ok := recordOf(key, now); ok {
		r.records[record.Name] = record
		r.tell(record.Name)
	} else if record, ok := recordOf(key, old); ok {
		delete(r.records, record.Name)
		r.tell(record.Name)
	}
}

func recordOf(key string, e *entry) (record store.Node, ok bool) {
	ok = e != nil && json.Unmarshal(e.value, &record) == nil && store.NodeKey(record.Name) == key
	return record, ok
}

func (r *roster) aliveChanged(key string, old, now *entry) {
	own, ok := store.ParseOwn(key)
	if _, isMember := r.records[own.Node]; ok && isMember && own.Name == "" && (old == nil || now == nil) {
		r.tell(own.Node)
	}
}

func (r *roster) opened() {
	for name := range r.records {
		r.tell(name)
	}
}

func (r *roster) tell(name string) {
	if !r.isKnown() {
		return
	}
	for changed := range r.watchers {
		r.board.calls = append(r.board.calls, func() { (*changed)(name) })
	}
}

func (r *roster) member(record store.Node) fleet.Member {
	return record.Member(r.alive.entries[store.AliveKey(record.Name)] != nil)
}

func (r *roster) Await(ctx context.Context) {
	r.lock()
	r.board.mu.Unlock()
	_ = r.board.awaitFresh(ctx, r.nodes)
	_ = r.board.awaitFresh(ctx, r.alive)
}

func (r *roster) Members() (members []fleet.Member, known bool) {
	r.lock()
	defer r.board.mu.Unlock()
	if !r.isKnown() {
		return nil, false
	}
	for _, record := range r.records {
		members = append(members, r.member(record))
	}
	slices.SortFunc(members, func(a, b fleet.Member) int { return strings.Compare(a.Name, b.Name) })
	return members, true
}

func (r *roster) Member(name string) (fleet.Member, bool) {
	r.lock()
	defer r.board.mu.Unlock()
	record, ok := r.records[name]
	if !ok || !r.isKnown() {
		return fleet.Member{}, false
	}
	return r.member(record), true
}

func (r *roster) Watch(changed func(name string)) (stop func()) {
	r.lock()
	defer r.board.mu.Unlock()
	return r.board.locked(r.watchers.add(changed))
}
