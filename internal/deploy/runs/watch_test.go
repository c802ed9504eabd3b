package runs

import (
	"context"
	"testing"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// tattler says which prefixes are no longer followed.
type tattler struct {
	fleet.Store
	ended chan string
}

func (s tattler) Follow(ctx context.Context, prefix string, take func([]fleet.Entry, bool)) {
	s.Store.Follow(ctx, prefix, take)
	s.ended <- prefix
}

func TestWatchLetsGoOfAnEnvironmentWithNoNodes(t *testing.T) {
	l := newLab(t)
	l.roster.members["a"] = fleet.Member{Name: "a", Labels: map[string]string{deploy.EnvironmentLabel: "branch"}}
	store, ready := tattler{l.config.Store, make(chan string, 3)}, newBell()
	l.config.Store = store
	t.Cleanup(spawn(t.Context(), func(ctx context.Context) { New(l.config).Watch(ctx, ready.ring, func(deploy.Event) {}) }))
	<-ready
	l.roster.set("a", fleet.Client, true)
	if ended := <-store.ended; ended != store.OwnKey(deploy.ReportClass, "branch", "") {
		t.Errorf("%s is no longer followed", ended)
	}
}
