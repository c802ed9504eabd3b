package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"tend/internal/model/fleet"
)

var errUnconfirmed = errors.New(`no voter with a quorum answers. A recovery makes this node the only voter, with its own copy of the store.
  - The last changes are lost, if this copy had not received them.
  - If the other voters are only cut off, there are two clusters until they reach this node, and each has its own leaders.
    Then theirs ends, and all that it has done is lost.
Make sure that they are down, and run on this node alone: tend cluster recover --yes`)

func (a admin) Recover(ctx context.Context, confirmed bool) (fleet.Contents, error) {
	if err := a.mayKeep(); err != nil {
		return fleet.Contents{}, err
	}
	m := a.member
	if !m.recovering.TryLock() {
		return fleet.Contents{}, errors.New("a recovery is under way already")
	}
	defer m.recovering.Unlock()
	if err := m.mayRecover(ctx); err != nil {
		return fleet.Contents{}, err
	} else if !confirmed {
		return fleet.Contents{}, errUnconfirmed
	}
	snapshot, err := m.snapshot(ctx, "recovery")
	if err != nil {
		return fleet.Contents{}, err
	}
	contents, err := m.refound(ctx, BackupFile{Path: snapshot.Path})
	if err == nil {
		m.awaitQuorum(ctx)
	}
	return contents, err
}

// awaitQuorum waits a while for the new store, since until then the node's status advises a recovery.
func (m *member) awaitQuorum(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 4*m.conn.Timing().Request())
	defer cancel()
	// If it takes longer, the status says why.
	_, _, _ = m.registry.Node(ctx, m.conn.Node())
}

// mayRecover waits for long enough for voters that are there to elect a leader.
func (m *member) mayRecover(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, 3*m.conn.Timing().Request())
	defer cancel()
	if _, _, err := m.registry.Node(waiting, m.conn.Node()); err == nil {
		return errors.New("the cluster has a quorum, so there is nothing to recover from; to be rid of a voter that is gone, run: tend cluster remove NAME")
	}
	server, err := m.localCopy()
	if err != nil {
		return err
	}
	own, err := server.Position(ctx)
	if err := cmp.Or(err, own.Epoch.Known()); err != nil {
		return err
	}
	if address, best := m.furthest(ctx); best.Epoch.Base > own.Epoch.Base {
		return fmt.Errorf("the cluster has been recovered or restored already, at %s", address)
	} else if best.Epoch == own.Epoch && best.Revision > own.Revision {
		return fmt.Errorf("the voter at %s has a later copy of the store; run the command there", address)
	}
	return nil
}

// refound replaces the node's store with one that is built from a backup, while the node runs.
func (m *member) refound(ctx context.Context, backup BackupFile) (contents fleet.Contents, err error) {
	survey, err := backup.survey()
	if err != nil {
		return contents, err
	}
	before, _ := m.current()
	d, err := refounder(m.config, survey, before)
	if err != nil {
		return contents, err
	}
	defer os.RemoveAll(m.home.scratch())
	if err := rebuild(ctx, m.config, backup, survey, d); err != nil {
		return contents, err
	}
	m.disk.Lock()
	defer m.disk.Unlock()
	m.amend(func(now *dossier) {
		if contact, _ := m.conn.Contact(); contact.Endpoint != "" || now.Latest != before.Latest || now.Node.RaftID != before.Node.RaftID {
			err = errors.New("the cluster has come back meanwhile, so nothing is changed")
		} else if err = m.saver.Try(func() error { return m.home.install(d) }); err == nil {
			*now = d
		}
	})
	if err == nil {
		m.config.Log.Warn("recovered from the loss of the quorum; this node is the only voter", "snapshot", backup.Path)
	}
	return survey.Contents(), err
}
