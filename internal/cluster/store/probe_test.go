package store_test

import (
	"context"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"tend/internal/cluster/etcdtest"
	"tend/internal/cluster/store"
)

func TestAVoterThatIsOnlySlowIsReachedInTheEnd(t *testing.T) {
	t.Parallel()
	server, timing := etcdtest.Start(t), store.Timing{Heartbeat: 10 * time.Millisecond}
	slow := grpc.WithChainUnaryInterceptor(func(
		ctx context.Context, method string, in, out any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		// That is longer than a first probe may take.
		time.Sleep(timing.Request() + 2*timing.Election())
		return call(ctx, method, in, out, conn, options...)
	})
	conn := store.Open(store.Config{Endpoints: []string{server.Endpoint()}, Timing: timing, Connect: func(endpoint string) (*clientv3.Client, error) {
		return clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Logger: zap.NewNop(), DialOptions: []grpc.DialOption{slow}})
	}})
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := conn.Session(ctx); err != nil {
		t.Error(err)
	}
}
