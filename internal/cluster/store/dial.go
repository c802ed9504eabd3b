package store

import (
	"crypto/tls"
	"errors"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/status"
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

// At says which endpoint has failed, and leaves out the words that gRPC wraps a cause in.
func At(endpoint string, err error) error { return endpointError{endpoint, err} }

// Source gives the endpoint that At has put in an error, if any.
func Source(err error) string {
	failure, _ := errors.AsType[endpointError](err)
	return failure.endpoint
}

type endpointError struct {
	endpoint string
	cause    error
}

func (e endpointError) Unwrap() error { return e.cause }

func (e endpointError) Error() string {
	text := status.Convert(e.cause).Message()
	if _, quoted, found := strings.Cut(text, `connection error: desc = "`); found {
		text = strings.TrimPrefix(strings.TrimSuffix(quoted, `"`), "transport: ")
	}
	return e.endpoint + ": " + strings.TrimPrefix(text, "Error while dialing: dial tcp "+e.endpoint+": ")
}
