package voter

import (
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

func startLogging(t *testing.T, core zapcore.Core) *embed.Etcd {
	t.Helper()
	folder, err := os.MkdirTemp("", "etcd") //nolint:usetesting // A test's own folder may be too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	config, peer := embed.NewConfig(), []url.URL{{Scheme: "unix", Path: filepath.Join(folder, "peer")}}
	config.Dir, config.UnsafeNoFsync = filepath.Join(folder, "data"), true
	config.ListenClientUrls, config.ListenPeerUrls, config.AdvertisePeerUrls = nil, peer, peer
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	// etcd skips the quorum, and so asks, only within three ticks of the last. These are long enough for a busy machine.
	config.TickMs, config.ElectionMs = 200, 1000
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(core))
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(etcd.Close)
	<-etcd.Server.ReadyNotify()
	return etcd
}

// This is what fails if a new etcd no longer asks its logger.
func TestOnlyAConfirmedLeaderRevokesLeases(t *testing.T) {
	var asked atomic.Int32
	etcd := startLogging(t, expiryCheck{zapcore.NewNopCore(), func() bool { return asked.Add(1) > 1 }}).Server
	lease, err := etcd.LeaseGrant(t.Context(), &pb.LeaseGrantRequest{TTL: 1})
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		left, err := etcd.LeaseLeases(t.Context(), &pb.LeaseLeasesRequest{})
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("the lease %x has not been revoked: %v", lease.ID, err)
		}
		if len(left.Leases) == 0 {
			break
		}
	}
	if got := asked.Load(); got != 2 {
		t.Errorf("the lease went after %d questions, want one refusal and one consent", got)
	}
}
