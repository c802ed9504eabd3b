package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/base/routine"
	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

// renewalCheck is short beside a certificate's life, so that a clock that is set, or a host that sleeps, does no harm.
const renewalCheck = time.Hour

var errUnsavedPapers = errors.New("the rotation of the CA waits until this node can save its state")

// keepAlive holds the node's sign of life, and takes it back at a clean stop.
func (m *member) keepAlive() {
	timing := m.conn.Timing()
	seconds := max(2, int64(5*timing.Probe()/time.Second))
	var lease clientv3.LeaseID
	announce := sync.OnceFunc(func() { close(m.shown) })
	for shown := false; ; {
		var err error
		if lease == 0 {
			lease, _, err = m.conn.Grant(m.ctx, seconds)
		}
		sign := fleet.SignOfLife{Life: strconv.FormatInt(int64(lease), 16)}
		if err == nil {
			err = m.conn.Do(m.ctx, func(ctx context.Context, session *store.Session) (err error) {
				if shown {
					_, err = session.Client.KeepAliveOnce(ctx, lease)
				} else {
					// A struct of one string cannot fail.
					text, _ := json.Marshal(sign)
					_, err = session.Client.Put(ctx, store.AliveKey(m.conn.Node()), string(text), clientv3.WithLease(lease))
				}
				return err
			})
		}
		if !shown && err == nil {
			shown = true
			m.noteLife(sign.Life)
			announce()
		}
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			lease, shown = 0, false
		} else if !routine.Sleep(m.ctx, time.Duration(seconds)*time.Second/3) {
			break
		}
	}
	if contact, _ := m.conn.Contact(); contact.Endpoint != "" && lease != 0 {
		ctx, cancel := context.WithTimeout(context.Background(), timing.Election())
		defer cancel()
		// If this fails, the lease runs out.
		_ = m.conn.Do(ctx, func(ctx context.Context, session *store.Session) error {
			_, err := session.Client.Revoke(ctx, lease)
			return err
		})
	}
}

// keepPapers keeps the node's record true to the node, and its certificate true to its record.
func (m *member) keepPapers() {
	var renewed time.Time
	for failure := ""; ; {
		d, changed := m.current()
		wait := renewalCheck
		if err := m.updatePapers(d, &renewed); err != nil && m.ctx.Err() == nil {
			if wait = m.conn.Timing().Probe(); err.Error() != failure {
				failure = err.Error()
				m.config.Log.Warn("cannot update this node's record or certificate", "error", err)
			}
		}
		if !routine.Doze(m.ctx, wait, changed) {
			return
		}
	}
}

func (m *member) updatePapers(d dossier, renewed *time.Time) error {
	// To a clock that is far ahead, even a new certificate is due.
	if holder := m.credentials.Holder(); holder.RaftID != d.Node.RaftID || d.hasOldIssuer() || holder.Due(time.Now()) && time.Since(*renewed) >= renewalCheck {
		certificate, err := desk.Renew.Do(m.ctx, m.conn, struct{}{})
		if err != nil {
			return err
		}
		if holder, err := pki.ParseHolder(certificate); err != nil || time.Now().After(holder.Expires) {
			return errors.New("a voter has issued a certificate that is not valid now; check its clock and this node's")
		}
		*renewed = time.Now()
		m.amend(func(d *dossier) { d.Certificate = certificate })
	}
	var unsaved error
	rotated := d.rotated()
	if m.saver.Err() != nil && rotated != d.Node.Rotated {
		// Were the rotation to go on, a restart would bring back papers that are no longer trusted.
		rotated, unsaved = d.Node.Rotated, errUnsavedPapers
	}
	if d.Node.Address == d.Address && d.Node.Unfit == d.Unfit && d.Node.Rotated == rotated {
		return unsaved
	}
	_, err := desk.Describe.Do(m.ctx, m.conn, desk.Description{Address: d.Address, Unfit: d.Unfit, Rotated: rotated})
	return cmp.Or(err, unsaved)
}
