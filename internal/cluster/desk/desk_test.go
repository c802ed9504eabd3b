package desk

import (
	"context"
	"errors"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

type failingConn struct {
	grpc.ClientConnInterface
	err error
}

func (c failingConn) Invoke(context.Context, string, any, any, ...grpc.CallOption) error {
	return c.err
}

func TestOnlyTheDeskRefuses(t *testing.T) {
	for answer, want := range map[error]bool{
		status.Error(codes.FailedPrecondition, "the token has expired"): true,
		status.Error(codes.Unavailable, "no quorum"):                    false,
		rpctypes.ErrGRPCNotSupportedForLearner:                          false,
	} {
		_, err := Join.Ask(t.Context(), failingConn{err: answer}, Application{})
		if _, refused := errors.AsType[Refusal](err); err == nil || refused != want {
			t.Errorf("%v gave %#v", answer, err)
		}
	}
}
