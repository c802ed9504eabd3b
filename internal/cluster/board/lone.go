package board

import (
	"context"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/fleet"
)

const (
	// loneNode stands for a lone node in keys, so that its notices survive a change of its name.
	loneNode = "-"
	// repostTime is how long a lone node that has lost its notices is given to post them again.
	repostTime = 5 * time.Second
)

// postAlone waits for the disk, which for a lone node is the store itself.
func (b *Board) postAlone(changes []change) error {
	b.mu.Lock()
	for _, c := range changes {
		var now *entry
		if c.value != nil {
			now = &entry{value: c.value}
		}
		b.set(b.ownTopic(c.Topic).table, c.key, now)
	}
	b.unlock()
	err := b.save()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.own.setDoubtful(changes, err != nil)
	return err
}

// awaitReposts keeps every topic unknown for a while, so that what was collected is not undone in the meantime.
func (b *Board) awaitReposts() {
	b.own.lost = true
	b.workers.Go(func() {
		if !routine.Sleep(b.life, repostTime) {
			return
		}
		b.mu.Lock()
		defer b.unlock()
		b.own.lost = false
		for _, t := range b.tables {
			for reader := range t.readers {
				reader.opened()
			}
		}
	})
}

// loneRoster is a cluster of one.
type loneRoster struct{ self fleet.Member }

func (loneRoster) Await(context.Context) {}

func (r loneRoster) Members() ([]fleet.Member, bool) { return []fleet.Member{r.self}, true }

func (r loneRoster) Member(name string) (fleet.Member, bool) {
	if name != r.self.Name {
		return fleet.Member{}, false
	}
	return r.self, true
}

func (loneRoster) Watch(func(string)) (stop func()) { return func() {} }
