package store

import (
	"crypto/tls"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

// MostRequestBytes is the limit on one request.
const MostRequestBytes = 4 << 20

// Dial makes a client for one endpoint, and does not wait for it. secure is nil for an external etcd without TLS.
func Dial(endpoint string, secure *tls.Config, timing Timing) (*clientv3.Client, error) {
	pauses := backoff.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = timing.Heartbeat, timing.Probe()
	return clientv3.New(clientv3.Config{
		Endpoints: []string{endpoint}, TLS: secure, Logger: zap.NewNop(), MaxCallSendMsgSize: MostRequestBytes,
		DialOptions: []grpc.DialOption{
			grpc.WithNoProxy(), grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: 2 * timing.Request()}),
		},
	})
}
