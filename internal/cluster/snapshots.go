package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"tend/internal/base/routine"
	"tend/internal/cluster/shelf"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

const (
	scheduled = "scheduled"
	// snapshotRetry is the longest wait after a snapshot has failed.
	snapshotRetry = 10 * time.Minute
)

func (h home) shelf() shelf.Shelf { return shelf.Shelf(h.path("snapshots")) }

// mayKeep is for the commands of a fleet.Keeper.
func (a admin) mayKeep() error {
	if d, _ := a.present(); d.External.given() {
		return errExternal
	}
	return a.mayChangeMembers()
}

func (a admin) Backup(ctx context.Context, to io.Writer) error {
	if err := a.mayKeep(); err != nil {
		return err
	}
	server, err := a.member.localCopy()
	if err != nil {
		return err
	}
	return server.Copy(ctx, to)
}

func (a admin) Snapshot(ctx context.Context, reason string) (fleet.Snapshot, error) {
	if err := a.mayKeep(); err != nil {
		return fleet.Snapshot{}, err
	}
	return a.member.snapshot(ctx, reason)
}

// localCopy gives the node's member of the store. A learner's copy may not be whole yet.
func (m *member) localCopy() (*voter.Server, error) {
	d, _ := m.current()
	if server := m.server.Load(); server != nil && d.Node.Role == fleet.Voter {
		return server, nil
	}
	return nil, errors.New("this node is not serving as a voter; see tend status")
}

// snapshot writes one now. The reason is a word for its name, and each reason has its own retention.
func (m *member) snapshot(ctx context.Context, reason string) (snapshot fleet.Snapshot, err error) {
	m.disk.Lock()
	defer m.disk.Unlock()
	server, err := m.localCopy()
	if err != nil {
		return snapshot, err
	}
	size, err := server.Size()
	if d, _ := m.current(); err == nil {
		snapshot, err = m.home.shelf().Add(reason, time.Now(), d.Charter.Settings.SnapshotsKept, size, func(to io.Writer) error { return server.Copy(ctx, to) })
	}
	if err != nil {
		err = fmt.Errorf("cannot take a snapshot: %w", err)
	}
	if ctx.Err() == nil && m.server.Load() == server {
		m.noteSnapshotErr(err)
	}
	return snapshot, err
}

func (m *member) noteSnapshotErr(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && m.snapshotErr == nil {
		m.config.Log.Warn("the last snapshots stay as they are", "error", err)
	}
	m.snapshotErr = err
}

// keepSnapshots takes them on schedule, and one after a rotation, since the earlier ones have the old CA.
func (m *member) keepSnapshots() {
	for rotated := false; ; {
		d, changed := m.current()
		wait, every := renewalCheck, time.Duration(d.Charter.Settings.SnapshotEvery)
		rotated = d.Node.Role == fleet.Voter && (rotated || d.Charter.Rotation.Phase != "")
		switch {
		case d.Node.Role != fleet.Voter || every <= 0:
		case rotated && d.Charter.Rotation.Phase == "":
			wait = m.snapshotIfCurrent("rotation", every)
			rotated = wait > 0
		default:
			if wait = m.home.shelf().Due(scheduled, every, time.Now()); wait == 0 {
				wait = m.snapshotIfCurrent(scheduled, every)
			}
		}
		if !routine.Doze(m.ctx, min(wait, renewalCheck), changed) {
			return
		}
	}
}

// snapshotIfCurrent takes none in an outage, whose copies would only push out the earlier ones. It gives when to try again, or zero if it is done.
func (m *member) snapshotIfCurrent(reason string, every time.Duration) (retry time.Duration) {
	if contact, _ := m.conn.Contact(); contact.Endpoint == "" || m.server.Load() == nil {
		return m.conn.Timing().Probe()
	}
	if _, err := m.snapshot(m.ctx, reason); err != nil {
		return min(every, snapshotRetry)
	}
	return 0
}

// lastSnapshot is nil if there is none.
func (m *member) lastSnapshot() *fleet.Snapshot {
	if all := m.home.shelf().List(time.Now()); len(all) > 0 {
		return &all[len(all)-1]
	}
	return nil
}
