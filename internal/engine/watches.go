package engine

import (
	"slices"

	"tend/internal/host/watch"
	"tend/resource"
)

// foundWatches are those that a check has named through Env.Watch.
type foundWatches struct {
	watches      []resource.Watch
	subscription *watch.Subscription
}

// listen has events wake the task's resource, and has the hub note who changes its files.
func (t *task) listen(watches []resource.Watch) *watch.Subscription {
	return t.engine.config.Hub.Witness(watches, t.spec.Paths(), t.waker())
}

func (t *task) waker() func() {
	// The callback lasts, so it must not keep the task alive.
	engine, m := t.engine, t.member
	return func() { engine.notice(m) }
}

// watchFound ends the earlier watches only once the new ones are in force, so that no event falls between.
func (t *task) watchFound(watches []resource.Watch) {
	if !slices.Equal(watches, t.found.watches) {
		earlier := t.found.subscription
		t.found = foundWatches{slices.Clone(watches), t.engine.config.Hub.Subscribe(watches, t.waker())}
		earlier.Close()
	}
}

// adoptWatches takes over what a run of the member's present spec has subscribed to.
func (m *member) adoptWatches(t *task) {
	if t.subscription != nil {
		m.subscription.Close()
		m.subscription, m.subscribed = t.subscription, true
	}
	if t.subscribe {
		m.found().subscription.Close()
	}
	m.discover(t.found, m.realPaths())
}

func (m *member) unwatch() {
	m.subscription.Close()
	m.found().subscription.Close()
	m.subscription = nil
	m.discover(foundWatches{}, m.realPaths())
}
