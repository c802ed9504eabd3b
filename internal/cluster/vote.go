package cluster

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"tend/internal/base/routine"
	"tend/internal/base/shortage"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/steward"
	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

func (d dossier) voterConfig(config Config, credentials *pki.Credentials) voter.Config {
	return voter.Config{
		Name: d.Node.Name, Dir: homeIn(config.StateDir).storeDir(d.Node.RaftID), Listen: d.Listen, Address: d.Address,
		Epoch: d.Epoch, Peers: d.Charter.Directory.Peers, Credentials: credentials, Timing: d.timing(), Limits: config.limits, Log: config.Log,
	}
}

// vote runs a member of the store whenever the node's record says so.
func (m *member) vote() {
	m.lookOut()
	timing := m.conn.Timing()
	var broken breakdowns
	for backoff := timing.Heartbeat; ; {
		d, changed := m.current()
		if m.discardStores(); m.voterCtx.Err() != nil {
			return
		}
		if d.Node.RaftID == 0 {
			m.noteVoterErr(nil)
			m.noteSnapshotErr(nil)
		}
		if d.Node.RaftID == 0 || d.isSuperseded() || !m.isReady(d) {
			routine.Doze(m.voterCtx, renewalCheck, changed)
			continue
		}
		began := time.Now()
		err := broken.reclaim(m.home.storeDir(d.Node.RaftID))
		if err == nil {
			err = m.serve(d)
		}
		broken.note(err, time.Since(began))
		m.amend(func(now *dossier) {
			if err != nil || now.Node.RaftID != d.Node.RaftID {
				now.raftTrust = nil
			}
		})
		if backoff = min(2*backoff, 5*timing.Probe()); err == nil || time.Since(began) > time.Minute {
			backoff = timing.Heartbeat
		}
		if errors.Is(err, voter.ErrDamaged) {
			m.giveUp(d, err, broken.rest(d))
		} else if err != nil {
			m.failedToServe(d, err, backoff)
		}
	}
}

// staysMember waits for a while, and reports whether the node still runs and has a raft ID.
func (m *member) staysMember(raftID uint64, wait time.Duration) bool {
	ctx, cancel := context.WithTimeout(m.voterCtx, wait)
	defer cancel()
	for {
		d, changed := m.current()
		if d.Node.RaftID != raftID || !routine.Doze(ctx, wait, changed) {
			return d.Node.RaftID == raftID && m.voterCtx.Err() == nil
		}
	}
}

// isReady is false until a new learner has its certificate and knows its peers.
func (m *member) isReady(d dossier) bool {
	listed := slices.ContainsFunc(d.Charter.Directory.Peers, func(peer store.Peer) bool { return peer.Name == d.Node.Name })
	return m.credentials.Holder().RaftID == d.Node.RaftID && (listed || voter.HasData(m.home.storeDir(d.Node.RaftID)))
}

// failedToServe returns when it is time to try again.
func (m *member) failedToServe(d dossier, err error, backoff time.Duration) {
	if errors.Is(err, voter.ErrExpelled) && !m.staysMember(d.Node.RaftID, 2*m.conn.Timing().Request()) {
		// The record has come to say so too.
		return
	}
	if d.Node.Role == fleet.Learner && (errors.Is(err, voter.ErrPorts) || errors.Is(err, voter.ErrNoRoom)) {
		m.giveUp(d, err, time.Minute)
		return
	}
	m.noteVoterErr(err)
	m.staysMember(d.Node.RaftID, backoff)
}

// giveUp has the others take the node out of raft. Its data stays until they have, in case it is the last copy.
func (m *member) giveUp(d dossier, err error, wait time.Duration) {
	m.noteVoterErr(err)
	m.amend(func(now *dossier) { now.Unfit = d.Node.RaftID })
	m.staysMember(d.Node.RaftID, wait)
}

func (m *member) noteVoterErr(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && (m.voterErr == nil || m.voterErr.Error() != err.Error()) {
		m.config.Log.Error("cannot serve as a voter; enforcement goes on", "error", err)
	}
	m.voterErr = err
}

// discardStores deletes every copy of the store but the one in use, and with that one the snapshots, since each holds the CA's key.
func (m *member) discardStores() {
	m.disk.Lock()
	defer m.disk.Unlock()
	d, _ := m.current()
	entries, err := os.ReadDir(m.home.path("store"))
	if d.Node.RaftID == 0 {
		err = errors.Join(err, os.RemoveAll(string(m.home.shelf())), os.RemoveAll(m.home.scratch()))
	}
	for _, entry := range entries {
		if path := filepath.Join(m.home.path("store"), entry.Name()); path != m.home.storeDir(d.Node.RaftID) {
			err = errors.Join(err, voter.Discard(path))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !shortage.OfDescriptors(err) {
		m.config.Log.Warn("cannot discard an old copy of the store", "error", err)
	}
}

// serve runs a member until it fails, the node stops, or the dossier changes in a way that needs a new start.
func (m *member) serve(d dossier) error {
	setup := d.voterConfig(m.config, &m.credentials)
	setup.Timing, setup.Desk, setup.Lines = m.conn.Timing(), m.registry.Desk(), []grpc.StreamDesc{desk.HandleLine(m.exchange.Serve)}
	if err := voter.NeedData(setup.Dir); err != nil && d.Node.Role == fleet.Voter {
		return err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(m.voterCtx)
	defer cancel()
	helpers.Go(func() {
		defer cancel()
		m.awaitRestart(ctx, d)
	})
	m.amend(func(now *dossier) {
		if now.raftTrust == nil {
			now.raftTrust = d.Charter.Trust
		}
	})
	server, err := voter.Start(ctx, setup)
	if ctx.Err() != nil && err != nil {
		// It is no longer wanted.
		return nil
	} else if err != nil {
		return err
	}
	defer server.Stop()
	m.server.Store(server)
	defer m.server.Store(nil)
	helpers.Go(func() { m.noteTrust(ctx, server, d.Charter.Trust) })
	m.noteVoterErr(nil)
	m.amend(func(now *dossier) { now.Unfit = 0 })
	m.conn.Doubt()
	server.Attend(func(ctx context.Context) {
		steward.Run(ctx, steward.Config{
			Etcd: server.Etcd(), Conn: m.conn, Registry: m.registry, History: m.config.history, Log: m.config.Log,
			Dial: func(address string) (*clientv3.Client, error) { return m.dial(address, setup.Timing) },
		})
	})
	return m.keepServing(ctx, server)
}

func (m *member) keepServing(ctx context.Context, server *voter.Server) error {
	for saved := m.credentials.Papers().Certificate; ; {
		_, changed := m.current()
		m.renewFrom(ctx, server)
		if certificate := m.credentials.Papers().Certificate; certificate != saved {
			if err := server.SavePapers(); err != nil {
				return err
			}
			saved = certificate
		}
		select {
		case <-ctx.Done():
			return nil
		case <-server.Done():
			return server.Err()
		case <-changed:
		case <-time.After(renewalCheck):
		}
	}
}

// renewFrom lets voters that were all off until their certificates expired form a quorum again.
func (m *member) renewFrom(ctx context.Context, server *voter.Server) {
	holder := m.credentials.Holder()
	if time.Now().Before(holder.Expires) {
		return
	}
	authority, err := server.Authority(ctx)
	var certificate string
	if err == nil {
		certificate, err = authority.Issue(holder.Name, holder.Key, holder.RaftID, time.Now())
	}
	if err != nil {
		m.config.Log.Warn("cannot replace the expired certificate", "error", err)
		return
	}
	m.amend(func(d *dossier) { d.Certificate = certificate })
}
