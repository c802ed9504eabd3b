package store_test

import (
	"context"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// tapped tells of each watch that is asked for on a stream.
type tapped struct {
	grpc.ClientStream
	asked chan<- grpc.ClientStream
}

func (s tapped) SendMsg(message any) error {
	if request, ok := message.(*pb.WatchRequest); ok && request.GetCreateRequest() != nil {
		s.asked <- s.ClientStream
	}
	return s.ClientStream.SendMsg(message)
}

// The guard refuses a watch by ending its stream, as it does to a voter that has yet to hear that it is demoted.
func TestAWatchThatTakesAVoterSharesNoStreamWithOthers(t *testing.T) {
	t.Parallel()
	server, asked := etcdtest.Start(t), make(chan grpc.ClientStream, 64)
	tap := grpc.WithChainStreamInterceptor(func(
		ctx context.Context, shape *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		stream, err := open(ctx, shape, conn, method, options...)
		return tapped{stream, asked}, err
	})
	conn := store.Open(store.Config{Node: "a", Endpoints: []string{server.Endpoint()}, Timing: store.Timing{Heartbeat: 20 * etcdtest.Timing().Heartbeat},
		Connect: func(endpoint string) (*clientv3.Client, error) {
			return clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{tap}})
		},
	})
	defer conn.Close()
	streamOf := func(prefix string) grpc.ClientStream {
		go conn.Follow(t.Context(), prefix, func(store.Update) {})
		return <-asked
	}
	common := streamOf(store.NodesPrefix)
	for prefix, shares := range map[string]bool{
		store.PrivatePrefix + "runs/":                                      false,
		store.SubjectPrefix(fleet.Confided, "summary"):                     false,
		store.Own{Class: fleet.Confided, Subject: "ring", Node: "a"}.Key(): true,
		store.CharterPrefix:                                                true,
	} {
		if got := streamOf(prefix) == common; got != shares {
			t.Errorf("%s shares the stream of the node's record: %v", prefix, got)
		}
	}
}
