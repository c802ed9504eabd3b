package voter

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"tend/internal/cluster/pki"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

// awaitRelease waits until this process has nothing at or under a path open or mapped.
func awaitRelease(t *testing.T, path string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		held := string(must(os.ReadFile("/proc/self/maps")))
		for _, link := range must(filepath.Glob("/proc/self/fd/*")) {
			target, _ := os.Readlink(link)
			held += target
		}
		if !strings.Contains(held, path) {
			return
		}
	}
	t.Fatal("it keeps", path)
}

func put(s *Server) error {
	_, err := s.KV().Put(s.ctx, "key", strings.Repeat("x", 500_000))
	return err
}

// failInACommit counts the writes that were confirmed. It leaves the next write waiting for the locks of the commit.
func failInACommit(t *testing.T, s *Server) (writes int) {
	scarcity.Resize(t, s.config.Dir, "16m")
	defer scarcity.Resize(t, s.config.Dir, "1g")
	defer scarcity.Fill(t, s.config.Dir)()
	if put(s) == nil {
		writes++
	}
	<-s.Done()
	go func() { _, _ = s.KV().Put(t.Context(), "other", "") }()
	for s.etcd.CommittedIndex() <= s.etcd.AppliedIndex() {
		time.Sleep(time.Millisecond)
	}
	return writes
}

func failInRaftsLog(t *testing.T, s *Server) (writes int) {
	defer scarcity.Starve(t, os.Getpid())()
	for put(s) == nil {
		writes++
	}
	<-s.Done()
	return writes
}

func TestAMemberThatHasFailedGivesItsFilesBack(t *testing.T) {
	t.Parallel()
	for says, fail := range map[string]func(*testing.T, *Server) int{"failed to commit": failInACommit, "failed to save Raft": failInRaftsLog} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			if !testns.Mount(t) {
				return
			}
			wal.SegmentSizeBytes = 4 << 20
			config := founder(t, must(pki.NewAuthority(time.Now())))
			scarcity.Disk(t, config.Dir, "size=1g")
			s := must(Start(t.Context(), config))
			<-s.Etcd().ReadyNotify()
			writes := fail(t, s)
			if s.Stop(); !errors.Is(s.Err(), ErrDamaged) || !strings.Contains(s.Err().Error(), says) {
				t.Fatal(s.Err())
			}
			awaitRelease(t, datadir.ToBackendFileName(config.Dir))
			// The log is closed after the transport, so this shows that it dials no peer. One that has failed cannot be closed.
			if says == "failed to commit" {
				awaitRelease(t, datadir.ToWALDir(config.Dir))
			}

			if err := Reclaim(config.Dir); err != nil {
				t.Fatal(err)
			}
			next := must(Start(t.Context(), config))
			defer next.Stop()
			<-next.Etcd().ReadyNotify()
			if keys := must(next.KV().Get(t.Context(), "key")).Kvs; writes > 0 && (len(keys) != 1 || keys[0].Version < int64(writes)) {
				t.Errorf("some of the %d writes are lost", writes)
			}
		})
	}
}
