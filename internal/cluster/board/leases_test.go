package board

import (
	"errors"
	"fmt"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/etcdtest"
	"tend/internal/model/fleet"
)

func leaseOf(t *testing.T, etcd *clientv3.Client, node, name string) clientv3.LeaseID {
	t.Helper()
	found, err := etcd.Get(t.Context(), topicPrefix(files)+node+"/"+name)
	if check(t, err); len(found.Kvs) != 1 {
		t.Fatalf("%s has not posted %s", node, name)
	}
	return clientv3.LeaseID(found.Kvs[0].Lease)
}

func TestNoticesOutlastARestartAndExpireAfterTheirGrace(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	v := newPeer(t, "lb", server.Conn("lb")).view(files)
	held, dead := newPeer(t, "held", server.Conn("held")), newPeer(t, "dead", server.Conn("dead"))
	held.post(posting("/brief", "1", 1))
	// It restarts with no cache, and with a program that never gets as far as asking about its export.
	held.config.Dir = t.TempDir()
	held.reopen()
	// Leases expire in order, so this one's end shows that the other would have ended too.
	dead.post(posting("/brief", "1", 2), posting("/default", "1", 0), posting("/never", "1", fleet.Forever))
	v.await(bodies{"held /brief": "1", "dead /brief": "1", "dead /default": "1", "dead /never": "1"})
	dead.close()
	v.await(bodies{"held /brief": "1", "dead /default": "1", "dead /never": "1"})
}

func TestThereIsOneLeaseForEachGrace(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	etcd, p := client(t, server), newPeer(t, "web", server.Conn("web"))
	p.post(posting("/a", "1", 0), posting("/b", "1", 3600), posting("/c", "1", 600), posting("/d", "1", fleet.Forever))
	p.reopen()
	p.expectPosted(posting("/a", "1", 0), true, true)
	p.expectPosted(posting("/a", "1", 600), false, true)
	p.post(posting("/a", "1", 600), posting("/e", "1", 0))
	lease := func(name string) clientv3.LeaseID { return leaseOf(t, etcd, "web", name) }
	if lease("/a") != lease("/c") || lease("/b") != lease("/e") || lease("/a") == lease("/b") || lease("/d") != clientv3.NoLease {
		t.Errorf("the leases are %d %d %d %d %d", lease("/a"), lease("/b"), lease("/c"), lease("/d"), lease("/e"))
	}
	life, err := etcd.TimeToLive(t.Context(), lease("/a"))
	if check(t, err); life.GrantedTTL != 660 {
		t.Errorf("the lease lasts %d s, want the grace and the time between renewals", life.GrantedTTL)
	}

	p.keepPosted(posting("/e", "1", 0))
	p.SetGrace(-1)
	p.expectPosted(posting("/d", "1", 0), true, true)
	eventually(t, func() error {
		if lease("/e") != clientv3.NoLease {
			return errors.New("the notice has not been posted again with the new default")
		}
		return nil
	})
}

func TestAShortRunRenewsAndAPlanDoesNot(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	etcd, p := client(t, server), newPeer(t, "cron", server.Conn("cron"))
	p.post(posting("/a", "1", 0))
	p.close()
	left := func() int64 {
		life, err := etcd.TimeToLive(t.Context(), leaseOf(t, etcd, "cron", "/a"))
		check(t, err)
		return life.TTL
	}
	full := left()
	eventually(t, func() error {
		if left() > full-3 {
			return errors.New("the lease is not running out")
		}
		return nil
	})
	before, plan := left(), p.plan(p.config.Conn)
	plan.expectPosted(posting("/a", "1", 0), true, true)
	if plan.close(); left() > before {
		t.Error("a plan renewed the lease")
	}
	began := time.Now()
	p.open().expectPosted(posting("/a", "1", 0), true, true)
	p.close()
	if now := left(); now < 3660-1-int64(time.Since(began)/time.Second) {
		t.Errorf("after a run, %d s are left", now)
	}
}

func TestALapsedLeaseIsReportedAndReplaced(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	etcd, p := client(t, server), newPeer(t, "web", server.Conn("web"))
	v := p.view(files)
	p.keepPosted(posting("/a", "1", 0))
	_, err := etcd.Revoke(t.Context(), leaseOf(t, etcd, "web", "/a"))
	check(t, err)
	eventually(t, func() error {
		if _, gone := v.counts(); len(gone) != 1 {
			return fmt.Errorf("these went: %q", gone)
		}
		return v.shows(bodies{"web /a": "1"})
	})
}
