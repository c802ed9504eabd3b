package store

import (
	"context"
	"errors"
	"math/rand/v2"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tend/internal/base/routine"
)

// Do makes a request until it is answered or ctx ends. Each attempt has a short deadline, since one that
// is sent as the raft leader dies would hang. An attempt that failed may have landed, so request must be idempotent.
func (c *Conn) Do(ctx context.Context, request func(context.Context, *Session) error) error {
	timing := c.config.Timing
	// The deadline grows, so that a large request on a slow link is answered in the end.
	for deadline := timing.Request(); ; deadline += deadline / 2 {
		session, err := c.Session(ctx)
		if err != nil {
			return err
		}
		bound, release := session.Bind(ctx)
		attempt, cancel := context.WithTimeout(bound, deadline)
		err = request(attempt, session)
		cut := attempt.Err() != nil
		cancel()
		release()
		if err == nil || !cut && !isTransient(err) {
			return err
		}
		if ctx.Err() == nil {
			c.Doubt()
		}
		if !routine.Sleep(ctx, timing.Heartbeat) {
			return &UnreachableError{Reason: err, ended: ctx.Err()}
		}
	}
}

// isTransient tells the failures that another attempt, or another voter, may not have.
func isTransient(err error) bool {
	code := status.Code(err)
	if known, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = known.Code()
	}
	// Raft drops what comes while its leader hands over, and etcd has no code for that.
	if code == codes.Unknown && status.Convert(err).Message() == "raft proposal dropped" {
		return true
	}
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled || errors.Is(err, rpctypes.ErrTooManyRequests)
}

// plainKV fails as soon as the connection does, with its reason, where the client's own would wait for the deadline.
func plainKV(client *clientv3.Client) clientv3.KV {
	return clientv3.NewKVFromKVClient(pb.NewKVClient(client.ActiveConnection()), nil)
}

// LeaseOwner gives the serial of the node that a lease belongs to. It is part
// of the lease's number, so voters need keep no record of who was granted which.
func LeaseOwner(lease int64) int32 { return int32(lease >> 32) }

// Grant gets a lease of this node's own. etcd counts in whole seconds, and may give more than was asked.
func (c *Conn) Grant(ctx context.Context, seconds int64) (lease clientv3.LeaseID, granted int64, err error) {
	err = c.Do(ctx, func(ctx context.Context, session *Session) error {
		request := &pb.LeaseGrantRequest{TTL: seconds}
		if c.config.Serial != 0 {
			request.ID = int64(c.config.Serial)<<32 | int64(rand.Uint32())
		}
		response, err := pb.NewLeaseClient(session.Client.ActiveConnection()).LeaseGrant(ctx, request)
		if err == nil {
			lease, granted = clientv3.LeaseID(response.ID), response.TTL
		}
		return rpctypes.Error(err)
	})
	return lease, granted, err
}
