package engine

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"tend/internal/model/value"
	"tend/resource"
)

// liveCell is a cell that must be stopped before it is undone.
type liveCell struct{ cell }

func (c *liveCell) Stop(ctx context.Context, _ *resource.Env) error {
	return c.world.onApply(ctx, "stop")
}

func TestAnEditWaitsForTheUndoOfWhatMustFirstStop(t *testing.T) {
	for _, c := range []struct {
		stop error
		want []string
	}{
		{nil, []string{"old=a", "old=", "new=b"}},
		{errors.New("stuck"), []string{"old=a", "new=b"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, stopped := newRig(t), make(chan error)
			r.world.onApply = func(_ context.Context, name string) error {
				if name != "stop" {
					return nil
				}
				return <-stopped
			}
			first := r.cells(value.Str("a"), "old")
			first.Put[0].Key.Kind, first.Put[0].Value.Spec.Kind = "live_cell", r.config.Kinds.Kind("live_cell")
			r.converge(first)

			second := r.cells(value.Str("b"), "new")
			second.Removed = []resource.ID{first.Put[0].Key}
			r.Update(Update{Delta: second})
			synctest.Wait()
			stopped <- c.stop
			close(stopped)
			r.await(Finished)
			r.expect(r.world.history, c.want...)
		})
	}
}
