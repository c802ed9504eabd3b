package voter

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
)

func TestAMemberThatIsAskedAfterItsRemovalIsNotCalledDamaged(t *testing.T) {
	s := &Server{config: Config{Log: slog.New(slog.DiscardHandler)}}
	s.ctx, s.fail = context.WithCancelCause(t.Context())
	go membership.NewCluster(s.logger()).IsLocalMemberLearner()
	if <-s.Done(); !errors.Is(s.Err(), ErrExpelled) {
		t.Error(s.Err())
	}
}
