package voter

import (
	"errors"
	"testing"
	"time"

	"tend/internal/cluster/pki"
)

func TestTheFilesOfAMemberThatNeverStopsAreReclaimed(t *testing.T) {
	t.Parallel()
	config := founder(t, must(pki.NewAuthority(time.Now())))
	stuck := must(Start(t.Context(), config))
	<-stuck.Etcd().ReadyNotify()
	must(stuck.KV().Put(t.Context(), "key", "value"))
	// A commit that fails ends its goroutine with this lock held, and the next write waits for good.
	stuck.Etcd().Backend().BatchTx().LockOutsideApply()
	before := stuck.Etcd().CommittedIndex()
	go func() { _, _ = stuck.KV().Put(t.Context(), "key", "value") }()
	for stuck.Etcd().CommittedIndex() == before {
		time.Sleep(time.Millisecond)
	}
	stuck.fail(ErrDamaged)
	stuck.Stop()

	if _, err := Start(t.Context(), config); !errors.Is(err, ErrDamaged) {
		t.Fatalf("a start on the locked files ended with %v", err)
	}
	if err := Reclaim(config.Dir); err != nil {
		t.Fatal(err)
	}
	next := must(Start(t.Context(), config))
	defer next.Stop()
	<-next.Etcd().ReadyNotify()
	if keys := must(next.KV().Get(t.Context(), "key")).Kvs; len(keys) != 1 || keys[0].Version != 2 {
		t.Errorf("want both writes, got %v", keys)
	}
}
