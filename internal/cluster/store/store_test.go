package store_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
)

func put(t *testing.T, conn *store.Conn, key, value string) {
	t.Helper()
	err := conn.Do(t.Context(), func(ctx context.Context, s *store.Session) error {
		_, err := s.Client.Put(ctx, key, value)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func follow(t *testing.T, conn *store.Conn) <-chan store.Update {
	updates := make(chan store.Update, 16)
	go conn.Follow(t.Context(), "k/", func(u store.Update) { updates <- u })
	return updates
}

func expect(t *testing.T, updates <-chan store.Update, whole bool, keys int) {
	t.Helper()
	if u := <-updates; u.Whole != whole || len(u.Events) != keys {
		t.Fatalf("got whole=%v with %d keys, want whole=%v with %d", u.Whole, len(u.Events), whole, keys)
	}
}

func TestFollowResumesAfterAnOutageAndListsInANewEpoch(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	conn := server.Conn("a")
	put(t, conn, "k/1", "")
	updates := follow(t, conn)
	expect(t, updates, true, 1)

	_, lost := conn.Contact()
	server.Stop()
	<-lost
	if contact, _ := conn.Contact(); contact.Endpoint != "" || contact.Err == nil || contact.Last.IsZero() {
		t.Errorf("in an outage: %+v", contact)
	}
	server.Resume()
	put(t, conn, "k/2", "")
	expect(t, updates, false, 1)

	put(t, conn, store.EpochKey, `{"base": 7}`)
	expect(t, updates, true, 2)
}

func TestAProposalThatRaftDropsIsMadeAgain(t *testing.T) {
	t.Parallel()
	attempts := 0
	err := etcdtest.Start(t).Conn("a").Do(t.Context(), func(context.Context, *store.Session) error {
		if attempts++; attempts == 1 {
			return status.Error(codes.Unknown, "raft proposal dropped")
		}
		return nil
	})
	if err != nil || attempts != 2 {
		t.Errorf("%d attempts ended with %v", attempts, err)
	}
}

func TestListSpansPages(t *testing.T) {
	t.Parallel()
	conn := etcdtest.Start(t).Conn("a")
	session, err := conn.Session(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	const batches, each = 11, 100
	for batch := range batches {
		var puts []clientv3.Op
		for i := range each {
			puts = append(puts, clientv3.OpPut(fmt.Sprintf("k/%d-%d", batch, i), ""))
		}
		if _, err := session.Client.Txn(t.Context()).Then(puts...).Commit(); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, follow(t, conn), true, batches*each)
}

func TestAFrozenVoterIsPassedOver(t *testing.T) {
	t.Parallel()
	frozen := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", frozen)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	server := etcdtest.Start(t)
	conn := store.Open(store.Config{Serial: 9, Endpoints: []string{"unix://" + frozen, server.Endpoint()}, Connect: etcdtest.Connect, Timing: etcdtest.Timing()})
	lease, _, err := conn.Grant(t.Context(), 5)
	if err != nil || store.LeaseOwner(int64(lease)) != 9 {
		t.Errorf("lease %x: %v", lease, err)
	}
	conn.Close()
	if _, err := conn.Session(t.Context()); !errors.Is(err, store.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestAKeyHasOneOwner(t *testing.T) {
	t.Parallel()
	own := store.Own{Class: "share", Subject: "a/b", Node: "web 1", Name: "/etc/x"}
	if parsed, ok := store.ParseOwn(own.Key()); !ok || parsed != own {
		t.Errorf("%s gives %+v", own.Key(), parsed)
	}
	for _, key := range []string{"share/a/%77eb/x", "share/a//x", "share/a/web", "share/%zz/web/x"} {
		if parsed, ok := store.ParseOwn(store.OwnPrefix + key); ok {
			t.Errorf("%s gives %+v", key, parsed)
		}
	}
}
