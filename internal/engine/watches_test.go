package engine

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"tend/internal/base/graph"
	"tend/internal/host/state"
	"tend/internal/host/watch"
	"tend/internal/model/desired"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/resource"
)

// pointer reads the file that its own file names, and tells what it found there.
type pointer struct {
	Path string `tend:"path,name,path"`
	seen chan<- string
}

func (p *pointer) Watches() []resource.Watch { return []resource.Watch{{Path: p.Path}} }

func (p *pointer) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	target, err := os.ReadFile(p.Path)
	if err != nil {
		return resource.Plan{}, err
	}
	env.Watch(resource.Watch{Path: string(target)})
	text, err := os.ReadFile(string(target))
	select {
	case p.seen <- string(text):
	case <-ctx.Done():
	}
	return resource.Plan{}, err
}

func TestWatchesThatACheckNamesFollowIt(t *testing.T) {
	dir, seen, log := t.TempDir(), make(chan string, 1000), slog.New(slog.DiscardHandler)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, text string) {
		must(os.WriteFile(filepath.Join(dir, "new"), []byte(text), 0o600))
		must(os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, name)))
	}
	await := func(want string) {
		t.Helper()
		for got, deadline := "", time.After(10*time.Second); got != want; {
			select {
			case got = <-seen:
			case <-deadline:
				t.Fatalf("no check saw %q", want)
			}
		}
	}
	kinds, err := schema.NewSet(resource.Kind{Name: "pointer", New: func() resource.Spec { return &pointer{seen: seen} }})
	must(err)
	store, err := state.Open(t.TempDir(), log)
	must(err)
	defer store.Close()
	hub := watch.New(log)
	defer hub.Close()

	write("a", "a at first")
	write("b", "b at first")
	write("pointer", filepath.Join(dir, "a"))
	e := Start(Config{Kinds: kinds, Store: store, Log: log, Hub: hub})
	spec := &desired.Spec{Traits: &desired.Traits{Kind: kinds.Kind("pointer"), Common: new(schema.DefaultCommon())}, Fields: value.Record()}
	e.Update(Update{Delta: desired.Delta{Put: []graph.Keyed[resource.ID, desired.Node]{
		{Key: resource.ID{Kind: "pointer", Name: filepath.Join(dir, "pointer")}, Value: desired.Node{Spec: spec}},
	}}})
	await("a at first")
	write("a", "a later")
	await("a later")
	write("pointer", filepath.Join(dir, "b"))
	await("b at first")
	write("b", "b later")
	await("b later")

	if e.Stop(); hub.Stats().Subscriptions != 0 {
		t.Errorf("%d subscriptions are left", hub.Stats().Subscriptions)
	}
}
