package board

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// unreachable gives a connection that is soon given up on.
func unreachable(t *testing.T, node string) *store.Conn {
	return unreachableAt(t, node, store.Timing{Heartbeat: 200 * time.Microsecond})
}

func unreachableAt(t *testing.T, node string, timing store.Timing) *store.Conn {
	conn := store.Open(store.Config{Node: node, Timing: timing})
	t.Cleanup(conn.Close)
	return conn
}

// awaitOutage waits until a node has given up on the store.
func (p *peer) awaitOutage() {
	ctx, cancel := p.whileReachable(p.t.Context(), time.Minute)
	defer cancel()
	<-ctx.Done()
	if _, ok := errors.AsType[*store.UnreachableError](context.Cause(ctx)); !ok {
		p.t.Fatal(context.Cause(ctx))
	}
}

func TestANodeWithoutTheStoreKeepsWhatItKnew(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	web, lb := newPeer(t, "web", server.Conn("web")), newPeer(t, "lb", server.Conn("lb"))
	empty, never := fleet.Topic{Class: fleet.Shares, Subject: "empty"}, fleet.Topic{Class: fleet.Shares, Subject: "never"}
	began := time.Now()
	web.post(posting("/a", "1", 0))
	lb.post(posting("/own", "2", 0))
	want := bodies{"web /a": "1", "lb /own": "2"}
	lb.view(files).await(want)
	lb.view(empty).await(bodies{})

	// The board is not closed, as in a crash.
	cut := unreachable(t, "lb")
	eventually(t, func() error {
		after := lb.plan(cut)
		defer after.close()
		full, none := after.view(files), after.view(empty)
		for _, v := range []*view{full, none} {
			v.Await(t.Context())
			v.take()
		}
		return errors.Join(full.shows(want), none.shows(bodies{}))
	})
	lb.close()
	closed := time.Now()
	lb.config.Conn = unreachableAt(t, "lb", etcdtest.Timing())
	lb.open().view(files).await(want)
	if at := lb.KnownAt(); at.Before(began) || at.After(closed) {
		t.Errorf("known at %v, but in touch from %v to %v", at, began, closed)
	}
	lb.view(never).expect(nil)
	lb.expectPosted(posting("/own", "2", 0), true, true)

	// The wait was for all topics, so twenty more are refused before there could have been a second each.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for i := range 20 {
		unknown := fleet.Posting{Address: fleet.Address{Topic: fleet.Topic{Class: fleet.Shares, Subject: fmt.Sprint(i)}}, Body: []byte("1")}
		_, _, err := lb.Posted(ctx, unknown)
		for _, err := range append(lb.Post(ctx, []fleet.Posting{unknown}), err) {
			if _, ok := errors.AsType[*store.UnreachableError](err); !ok || ctx.Err() != nil {
				t.Fatalf("topic %d: %v", i, err)
			}
		}
	}

	lb.close()
	lb.config.Conn = cut
	check(t, os.Truncate(lb.cachePath(), 100))
	if lb.open().view(files).expect(nil); !lb.KnownAt().IsZero() {
		t.Errorf("nothing is known, yet as of %v", lb.KnownAt())
	}
}

func TestAStartWithTheStoreDoesNotActOnItsCache(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	web, lb := newPeer(t, "web", server.Conn("web")), newPeer(t, "lb", server.Conn("lb"))
	web.post(posting("/a", "1", 0), posting("/b", "1", 0))
	lb.view(files).await(bodies{"web /a": "1", "web /b": "1"})
	lb.close()
	web.post(posting("/a", "2", 0), posting("/b", "", 0))

	v := lb.open().view(files)
	v.await(bodies{"web /a": "2"})
	if taken, _ := v.counts(); taken != 1 {
		t.Errorf("%d notices were taken", taken)
	}
}

func TestAViewIsOfOneClusterOnly(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "web", nil)
	p.post(posting("/a", "1", 0))
	p.close()
	p.plan(unreachable(t, "web")).view(files).expect(nil)

	p.config.Conn, p.config.Cluster = etcdtest.Start(t).Conn("web"), "first"
	v := p.open().view(files)
	v.await(bodies{})
	p.expectPosted(posting("/a", "1", 0), false, false)
	p.post(posting("/b", "1", 0))
	p.close()
	p.plan(unreachable(t, "web")).view(files).expect(bodies{"web /b": "1"})

	p.config.Cluster = "second"
	p.plan(unreachable(t, "web")).view(files).expect(nil)
	p.config.Conn = nil
	p.open().view(files).expect(bodies{})
}

func TestAnOutageLongerThanTheGraceLosesNothing(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	web, lb := newPeer(t, "web", server.Conn("web")), newPeer(t, "lb", server.Conn("lb"))
	web.post(posting("/a", "1", 1))
	v := lb.view(files)
	v.await(bodies{"web /a": "1"})
	etcd := client(t, server)
	lease := leaseOf(t, etcd, "web", "/a")
	web.keepPosted(posting("/b", "1", 0))

	server.Stop()
	expiry := time.After(time.Duration(web.timing.leaseSeconds(1)+1) * time.Second)
	web.awaitOutage()
	recovered := make(chan struct{}, 1)
	web.WatchOwn(func(address *fleet.Address) {
		if address == nil {
			recovered <- struct{}{}
		}
	})
	if web.Post(t.Context(), []fleet.Posting{posting("/c", "1", 0)})[0] == nil {
		t.Error("a post succeeded with no store")
	}
	<-expiry
	server.Resume()
	<-recovered
	web.post(posting("/c", "1", 0))
	v.await(bodies{"web /a": "1", "web /b": "1", "web /c": "1"})
	if _, gone := v.counts(); len(gone) > 0 || leaseOf(t, etcd, "web", "/a") != lease {
		t.Errorf("these went: %q", gone)
	}
}

// A store that was suspended, rather than stopped, finds on waking that every lease has run out.
func TestLeasesThatEndWithAnOutageAreGivenTimeToReturn(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	etcd, lb := client(t, server), newPeer(t, "lb", server.Conn("lb"))
	live, dead := newPeer(t, "live", server.Conn("live")), newPeer(t, "dead", server.Conn("dead"))
	live.keepPosted(posting("/a", "1", 0))
	dead.post(posting("/a", "1", 0))
	dead.close()
	lb.post(posting("/own", "1", 0))
	v := lb.view(files)
	v.await(bodies{"live /a": "1", "dead /a": "1", "lb /own": "1"})
	leases := []clientv3.LeaseID{leaseOf(t, etcd, "live", "/a"), leaseOf(t, etcd, "dead", "/a")}

	server.Stop()
	lb.awaitOutage()
	server.Resume()
	for _, conn := range []*store.Conn{live.config.Conn, lb.config.Conn} {
		_, err := conn.Session(t.Context())
		check(t, err)
	}
	etcd = client(t, server)
	for _, lease := range leases {
		_, err := etcd.Revoke(t.Context(), lease)
		check(t, err)
	}
	lb.post(posting("/own", "", 0))
	v.await(bodies{"live /a": "1"})
	if _, gone := v.counts(); !slices.Equal(gone, []string{"lb /own", "dead /a"}) {
		t.Errorf("these went: %q", gone)
	}
}

func TestARestoreNeitherLosesNorRevivesNotices(t *testing.T) {
	t.Parallel()
	server, restored := etcdtest.Start(t), etcdtest.Start(t)
	other := fleet.Posting{Address: fleet.Address{Topic: fleet.Topic{Class: fleet.Shares, Subject: "a/b"}}, Body: []byte("1"), Grace: fleet.Forever}
	backedUp := []fleet.Posting{posting("/changed", "1", 0), posting("/held", "1", 0), posting("/withdrawn", "1", fleet.Forever), other}
	earlier := newPeer(t, "web", restored.Conn("web"))
	earlier.post(backedUp...)
	earlier.close()
	_, err := client(t, restored).Put(t.Context(), store.EpochKey, `{"base": 1000}`)
	check(t, err)

	web, lb := newPeer(t, "web", server.Conn("web")), newPeer(t, "lb", server.Conn("lb"))
	web.post(backedUp...)
	web.post(posting("/withdrawn", "", 0), fleet.Posting{Address: other.Address})
	web.reopen()
	web.keepPosted(posting("/changed", "2", 0))
	web.keepPosted(posting("/new", "1", 0))
	v, want := lb.view(files), bodies{"web /changed": "2", "web /held": "1", "web /new": "1"}
	v.await(want)

	lb.config.Conn.SetEndpoints([]string{restored.Endpoint()})
	v.await(bodies{"web /changed": "1", "web /held": "1", "web /new": "1", "web /withdrawn": "1"})
	web.config.Conn.SetEndpoints([]string{restored.Endpoint()})
	v.await(want)
	fresh := newPeer(t, "fresh", restored.Conn("fresh"))
	fresh.view(files).await(want)
	fresh.view(other.Topic).await(bodies{})
}

func TestWhatIsLongOutOfUseIsForgotten(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	p := newPeer(t, "web", server.Conn("web"))
	p.post(posting("/a", "1", 0))
	v := p.view(files)
	v.await(bodies{"web /a": "1"})
	v.Close()
	p.post(posting("/a", "", 0))
	p.close()
	p.plan(unreachable(t, "web")).view(files).expect(bodies{"web /a": "1"})

	p.open()
	p.locked(func() { p.tables[topicPrefix(files)].KnownAt = time.Now().Add(-unusedTablesLast - time.Hour) })()
	etcd := client(t, server)
	eventually(t, func() error {
		marker, err := etcd.Get(t.Context(), p.markerKey(files))
		if err == nil && marker.Count > 0 {
			return errors.New("the index still has the topic")
		}
		return err
	})
	p.close()
	p.plan(unreachable(t, "web")).view(files).expect(nil)
}

func TestOnlyTheLatestUnusedTopicsAreRemembered(t *testing.T) {
	t.Parallel()
	p := newPeer(t, "web", etcdtest.Start(t).Conn("web"))
	topic := func(i int) fleet.Topic { return fleet.Topic{Class: fleet.Shares, Subject: fmt.Sprint(i)} }
	const count = mostUnusedTables + 10
	for i := range count {
		f := p.Follow(topic(i), func() {})
		f.Await(t.Context())
		f.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stamp(); len(p.tables) != count {
		t.Errorf("just after the start, %d topics are left", len(p.tables))
	}
	p.outage.opened = p.outage.opened.Add(-2 * stampEvery)
	if p.stamp(); len(p.tables) != mostUnusedTables || p.tables[topicPrefix(topic(0))] != nil || p.tables[topicPrefix(topic(count-1))] == nil {
		t.Errorf("%d topics are left, or not the latest", len(p.tables))
	}
}

func TestWhatARestoreLacksIsKeptUntilItsNodeIsBack(t *testing.T) {
	t.Parallel()
	server, restored := etcdtest.Start(t), etcdtest.Start(t)
	etcd := client(t, restored)
	lb := newPeer(t, "lb", server.Conn("lb"))
	for _, name := range []string{"back", "away"} {
		newPeer(t, name, server.Conn(name)).post(posting("/a", "1", fleet.Forever))
	}
	v := lb.view(files)
	v.await(bodies{"back /a": "1", "away /a": "1"})
	for key, value := range map[string]string{store.EpochKey: `{"base": 1000}`, store.AliveKey("back"): "{}"} {
		_, err := etcd.Put(t.Context(), key, value)
		check(t, err)
	}
	lb.config.Conn.SetEndpoints([]string{restored.Endpoint()})
	v.await(bodies{"away /a": "1"})
}

func TestAWithdrawalIsNotSettledByTheCache(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	web := newPeer(t, "web", server.Conn("web"))
	web.post(posting("/a", "1", 0))
	web.close()
	// This posting is not in the first cache, as if it had landed as its process was killed.
	newPeer(t, "web", server.Conn("web")).post(posting("/late", "1", 0))

	web.config.Conn = unreachable(t, "web")
	web.open().expectPosted(posting("/late", "", 0), false, true)
}
