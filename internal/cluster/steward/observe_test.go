package steward

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	raft "go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"google.golang.org/grpc"

	"tend/internal/cluster/store"
)

// fickleMember answers unless it is silent.
type fickleMember struct {
	pb.UnimplementedMaintenanceServer
	silent atomic.Bool
}

func (m *fickleMember) Status(ctx context.Context, _ *pb.StatusRequest) (*pb.StatusResponse, error) {
	if m.silent.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &pb.StatusResponse{Header: &pb.ResponseHeader{MemberId: 7}}, nil
}

func TestOnlyAConnectionThatHasGoneSilentIsMadeAgain(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, member := grpc.NewServer(), &fickleMember{}
	pb.RegisterMaintenanceServer(server, member)
	go func() { _ = server.Serve(listener) }() // The probes tell if it fails.
	defer server.Stop()

	dials := 0
	s := &steward{timing: store.Timing{Heartbeat: time.Second}, clients: map[string]*clientv3.Client{}}
	s.Dial = func(address string) (*clientv3.Client, error) {
		dials++
		return store.Dial(address, nil, s.timing)
	}
	defer s.hangUp(nil)
	probe := func(ctx context.Context, silent bool, wantDials int) {
		t.Helper()
		member.silent.Store(silent)
		p := &peer{Member: &raft.Member{ID: 7}, node: store.Node{Address: listener.Addr().String()}}
		if s.probe(ctx, []*peer{p}); (p.status == nil) != silent || dials != wantDials {
			t.Fatalf("got the status %v after %d dials, want %d", p.status, dials, wantDials)
		}
	}
	probe(t.Context(), false, 1)
	probe(t.Context(), false, 1)
	soon, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	probe(soon, true, 1)
	probe(t.Context(), false, 2)
}
