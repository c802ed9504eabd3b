package voter

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3rpc"
	"go.etcd.io/etcd/server/v3/proxy/grpcproxy/adapter"
	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"tend/internal/base/routine"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/guard"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
)

func (s *Server) serveAPI(listener net.Listener) {
	usage := guard.NewUsage(cmp.Or(s.config.Limits.Node, defaultNodeBytes))
	gate := guard.New(s.lookup, usage)
	s.api = v3rpc.Server(s.etcd, s.config.Credentials.Server("h2"), gate.Unary,
		grpc.ChainStreamInterceptor(gate.Stream), grpc.WaitForHandlers(true),
		grpc.ConnectionTimeout(4*s.config.Timing.Request()),
		// A connection that has gone silent holds watches.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: time.Minute}),
	)
	position := desk.Position.Handle(func(ctx context.Context, _ desk.Caller, _ struct{}) (store.Position, error) { return s.Position(ctx) })
	s.api.RegisterService(&grpc.ServiceDesc{ServiceName: desk.Service, Methods: append([]grpc.MethodDesc{position}, s.config.Desk...), Streams: s.config.Lines}, nil)
	go func() { s.fail(s.api.Serve(listener)) }()
	s.Attend(func(context.Context) {
		s.follow(store.NodesPrefix, func() { gate.Review("") }, func(key *mvccpb.KeyValue, _ bool) {
			gate.Review(strings.TrimPrefix(string(key.Key), store.NodesPrefix))
		})
	})
	s.Attend(func(context.Context) {
		s.follow(store.OwnPrefix, usage.Reset, func(key *mvccpb.KeyValue, deleted bool) { usage.Note(key.Key, key.Value, deleted) })
	})
}

// KV reaches the store with no guard and no network.
func (s *Server) KV() clientv3.KV {
	return clientv3.NewKVFromKVClient(adapter.KvServerToKvClient(v3rpc.NewQuotaKVServer(s.etcd)), nil)
}

// follow reports the keys under a prefix in this member's own copy, and their changes. Each time that it starts over, it calls afresh.
func (s *Server) follow(prefix string, afresh func(), note func(key *mvccpb.KeyValue, deleted bool)) {
	from, to := []byte(prefix), []byte(clientv3.GetPrefixRangeEnd(prefix))
	for {
		if listed, err := s.etcd.Range(s.ctx, &pb.RangeRequest{Key: from, RangeEnd: to, Serializable: true}); err == nil {
			afresh()
			for _, key := range listed.Kvs {
				note(key, false)
			}
			s.watch(from, to, listed.Header.Revision+1, note)
		}
		if !routine.Sleep(s.ctx, s.config.Timing.Heartbeat) {
			return
		}
	}
}

func (s *Server) watch(from, to []byte, revision int64, note func(key *mvccpb.KeyValue, deleted bool)) {
	stream := s.etcd.Watchable().NewWatchStream()
	defer stream.Close()
	if _, err := stream.Watch(s.ctx, 0, from, to, revision); err != nil {
		return
	}
	for {
		select {
		case <-s.ctx.Done():
			return
		case response, open := <-stream.Chan():
			if !open || response.CompactRevision != 0 {
				return
			}
			// etcd tells its watchers a moment before a read can see the change.
			for s.etcd.KV().Rev() < response.Revision {
				if !routine.Sleep(s.ctx, time.Millisecond) {
					return
				}
			}
			for _, event := range response.Events {
				note(event.Kv, event.Type == mvccpb.Event_DELETE)
			}
		}
	}
}

func read[T any](ctx context.Context, s *Server, key string, sure bool) (record T, err error) {
	response, err := s.etcd.Range(ctx, &pb.RangeRequest{Key: []byte(key), Serializable: !sure})
	if err != nil || len(response.Kvs) == 0 {
		return record, err
	}
	return record, json.Unmarshal(response.Kvs[0].Value, &record)
}

func (s *Server) lookup(ctx context.Context, name string, sure bool) (store.Node, error) {
	return read[store.Node](ctx, s, store.NodeKey(name), sure)
}

// Authority gives the CA from this member's own copy, so that a voter can renew its certificate with no quorum.
func (s *Server) Authority(ctx context.Context) (pki.Authority, error) {
	return read[pki.Authority](ctx, s, store.AuthorityKey, false)
}
