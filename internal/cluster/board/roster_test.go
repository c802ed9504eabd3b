package board

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"testing"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

func TestTheRosterFollowsTheMembersAndOutlastsTheStore(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	etcd := client(t, server)
	put := func(key, value string) {
		_, err := etcd.Put(t.Context(), key, value)
		check(t, err)
	}
	remove := func(key string) {
		_, err := etcd.Delete(t.Context(), key)
		check(t, err)
	}
	put(store.NodeKey("b"), `{"name": "b", "role": "client"}`)
	put(store.NodeKey("a"), `{"name": "a", "role": "voter", "labels": {"zone": "x"}, "address": "a:1"}`)
	put(store.NodeKey("garbled"), `{`)
	put(store.AliveKey("a"), "")
	put(store.AliveKey("stranger"), "")
	a := fleet.Member{Name: "a", Role: fleet.Voter, Alive: true, Labels: map[string]string{"zone": "x"}, Address: "a:1"}

	p := newPeer(t, "a", server.Conn("a"))
	expect := func(roster fleet.Roster, want ...fleet.Member) {
		t.Helper()
		roster.Await(t.Context())
		if members, known := roster.Members(); known != (want != nil) || !reflect.DeepEqual(members, want) {
			t.Fatalf("the members (known: %v) are %+v, want %+v", known, members, want)
		}
	}
	expect(p.plan(unreachable(t, "a")).Roster())
	roster := p.Roster()
	expect(roster, a, fleet.Member{Name: "b", Role: fleet.Client})

	var mu sync.Mutex
	told := map[string]fleet.Member{}
	defer roster.Watch(func(name string) {
		mu.Lock()
		defer mu.Unlock()
		told[name], _ = roster.Member(name)
	})()
	awaitTold := func(want map[string]fleet.Member) {
		t.Helper()
		eventually(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			for _, name := range slices.Sorted(maps.Keys(want)) {
				if got, ok := told[name]; !ok || !reflect.DeepEqual(got, want[name]) {
					return fmt.Errorf("was told %+v, want %+v", told, want)
				}
			}
			return nil
		})
	}
	put(store.AliveKey("b"), "")
	awaitTold(map[string]fleet.Member{"b": {Name: "b", Role: fleet.Client, Alive: true}})
	remove(store.NodeKey("b"))
	remove(store.AliveKey("a"))
	put(store.NodeKey("c"), `{"name": "c", "role": "learner"}`)
	a.Alive = false
	c := fleet.Member{Name: "c", Role: fleet.Learner}
	awaitTold(map[string]fleet.Member{"a": a, "b": {}, "c": c})

	p.close()
	expect(p.plan(unreachable(t, "a")).Roster(), a, c)
}
