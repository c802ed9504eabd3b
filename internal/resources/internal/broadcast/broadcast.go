// Package broadcast lets a kind's shared state publish events at any time, whether or not its feed is running.
package broadcast

import (
	"slices"
	"sync"

	"tend/resource"
)

// Audience is the publishers of a feed's runs. There may be two, while one run
// ends and the next has begun. The zero value is ready for use.
type Audience struct {
	mu         sync.Mutex
	publishers []resource.Publisher
}

// Join adds a publisher until leave is called.
func (a *Audience) Join(publisher resource.Publisher) (leave func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.publishers = append(a.publishers, publisher)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.publishers = slices.DeleteFunc(a.publishers, func(p resource.Publisher) bool { return p == publisher })
	}
}

// Publish wakes the watchers of a topic.
func (a *Audience) Publish(topic string) {
	a.each(func(p resource.Publisher) { p.Publish(topic) })
}

// PublishAll wakes every watcher.
func (a *Audience) PublishAll() { a.each(resource.Publisher.PublishAll) }

func (a *Audience) each(call func(resource.Publisher)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, publisher := range a.publishers {
		call(publisher)
	}
}
