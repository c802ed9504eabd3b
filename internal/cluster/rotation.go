package cluster

import (
	"context"
	"slices"

	"tend/internal/base/routine"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/voter"
	"tend/internal/model/fleet"
)

func (a admin) Rotate(ctx context.Context, terms fleet.RotationTerms) error {
	if err := a.mayKeep(); err != nil {
		return err
	}
	return a.member.registry.Rotate(ctx, terms)
}

func (a admin) Rotation(ctx context.Context) (fleet.RotationProgress, error) {
	if err := a.mayKeep(); err != nil {
		return fleet.RotationProgress{}, err
	}
	return a.member.registry.Rotation(ctx)
}

func sameTrust(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// hasOldIssuer reports whether another CA signs by now than the one of the node's certificate.
func (d dossier) hasOldIssuer() bool { return pki.Issuer(d.Certificate) != d.Charter.Trust[0] }

// rotated gives what the node's record should have as the last step of a rotation that it has finished.
func (d dossier) rotated() string {
	if d.Charter.Rotation.Phase == "" || d.hasOldIssuer() || d.raftTrust != nil && !sameTrust(d.raftTrust, d.Charter.Trust) {
		return d.Node.Rotated
	}
	return d.Charter.Rotation.Step()
}

// awaitRestart returns when ctx ends, or when the member of raft that started with a dossier must stop.
// etcd reads the CAs that it dials with only at its start. So voters restart for new ones, in turn, which keeps the quorum.
func (m *member) awaitRestart(ctx context.Context, started dossier) {
	for {
		now, changed := m.current()
		wait := renewalCheck
		if now.Node.RaftID != started.Node.RaftID || now.isSuperseded() {
			return
		}
		if !sameTrust(now.Charter.Trust, started.Charter.Trust) {
			if wait = m.conn.Timing().Election(); m.hasTurn(ctx, now) {
				return
			}
		}
		if !routine.Doze(ctx, wait, changed) {
			return
		}
	}
}

// hasTurn is also true with no quorum, since there is then none to keep.
func (m *member) hasTurn(ctx context.Context, d dossier) bool {
	ctx, cancel := context.WithTimeout(ctx, 4*m.conn.Timing().Request())
	defer cancel()
	turn, err := m.registry.HasTurn(ctx, d.Node.Name, d.Charter.Rotation.Step())
	return turn || err != nil || d.Charter.Rotation.Phase == ""
}

// noteTrust waits until a member has caught up, since only then may the next one restart.
func (m *member) noteTrust(ctx context.Context, server *voter.Server, trust []string) {
	select {
	case <-server.Etcd().ReadyNotify():
		m.amend(func(d *dossier) { d.raftTrust = trust })
	case <-ctx.Done():
	}
}
