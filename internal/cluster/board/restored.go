package board

import (
	"time"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// longestAbsence is how long an operator has to bring a node back after a restore.
const longestAbsence = time.Hour

// awaitOwner keeps a notice that a restored store lacks, since its node may not have found that store yet.
func (b *Board) awaitOwner(t *table, key string) {
	own, _ := store.ParseOwn(key)
	if class := fleet.Class(own.Class); !t.lenient || class != fleet.Exports && class != fleet.Shares {
		return
	}
	length := longestAbsence
	if grace := unseal(t.entries[key].value).Grace; grace >= 0 && grace < fleet.Grace(longestAbsence/time.Second) {
		length = max(time.Duration(grace)*time.Second, b.timing.settling())
	}
	t.awaited[key] = time.Now().Add(length)
	if b.outage.alive == nil {
		b.outage.alive = b.use(store.SubjectPrefix(store.AliveClass, ""), true)
	}
}

// reviewAwaited drops the notices whose time is up, or whose nodes are back and have not posted them again.
func (b *Board) reviewAwaited() {
	alive, awaited := b.outage.alive, 0
	if alive == nil {
		return
	}
	soon := time.Now().Add(b.timing.settling())
	for _, t := range b.tables {
		for key, until := range t.awaited {
			own, _ := store.ParseOwn(key)
			sign := store.AliveKey(own.Node)
			_, gone := alive.leaving[sign]
			if time.Now().After(until) {
				b.set(t, key, nil)
			} else if alive.Epoch == t.Epoch && alive.entries[sign] != nil && !gone && soon.Before(until) {
				t.awaited[key] = soon
			}
		}
		awaited += len(t.awaited)
	}
	if awaited == 0 {
		b.release(alive)
		b.outage.alive = nil
	}
}
