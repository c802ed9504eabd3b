package cluster

import (
	"cmp"
	"encoding/json"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"tend/internal/base/routine"
	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

func (m *member) takeCharter(update store.Update) {
	m.amend(func(d *dossier) {
		if update.Epoch.Base < d.Latest.Base {
			return
		}
		for _, event := range update.Events {
			if err := d.Charter.Take(string(event.Kv.Key), event.Kv.Value); err != nil {
				m.config.Log.Warn("cannot read a record of the cluster", "key", string(event.Kv.Key), "error", err)
			}
		}
	})
}

// takeRecord also hears of the nodes whose names start with this one's.
func (m *member) takeRecord(update store.Update) {
	d, _ := m.current()
	record, gone := d.Node, update.Whole
	for _, event := range update.Events {
		if string(event.Kv.Key) != store.NodeKey(d.Node.Name) {
			continue
		}
		var fresh store.Node
		if gone = event.Type == mvccpb.Event_DELETE; !gone && json.Unmarshal(event.Kv.Value, &fresh) == nil {
			record = fresh
		}
	}
	if gone || record.Key != d.Node.Key {
		m.depart()
		return
	}
	m.confirmed.Store(true)
	m.amend(func(d *dossier) {
		if update.Epoch.Base >= d.Latest.Base {
			d.Node, d.Epoch, d.Latest = record, update.Epoch, update.Epoch
		}
	})
}

// watchContact logs outages, and hears of a removal from voters that will tell the node nothing else.
func (m *member) watchContact() {
	timing := m.conn.Timing()
	for lost := false; ; {
		contact, changed := m.conn.Contact()
		switch {
		case m.isDisowned(contact.Err):
			m.depart()
			return
		case contact.Endpoint != "" && lost:
			lost = false
			m.config.Log.Info("back in contact with the cluster", "voter", contact.Endpoint)
		case contact.Err != nil && !lost && time.Since(cmp.Or(contact.Last, m.began)) > 2*timing.Request():
			lost = true
			m.config.Log.Warn("out of contact with the cluster; enforcing with what was last known", "error", contact.Err)
		}
		var again <-chan time.Time
		if contact.Endpoint == "" {
			again = time.After(2 * timing.Heartbeat)
		}
		select {
		case <-m.ctx.Done():
			return
		case <-changed:
		case <-again:
		}
	}
}

// depart ends the membership. The dossier keeps only what the next start needs, and no key.
func (m *member) depart() {
	m.amend(func(d *dossier) {
		why := removed
		switch {
		case d.Leaving:
			why = left
			m.config.Log.Info("this node has left the cluster; it goes on enforcing with what was last known")
		case d.isSuperseded():
			m.config.Log.Error(unlisted + "; it goes on enforcing with what was last known, until it is started with --join and a new token")
		default:
			m.config.Log.Error("this node has been removed from the cluster; it goes on enforcing with what was last known")
		}
		*d = dossier{Node: store.Node{Name: d.Node.Name, Role: fleet.Client, Token: d.Node.Token, Labels: d.Node.Labels}, place: d.place, Departed: why, Epoch: d.Epoch, Latest: d.Latest}
		m.stop()
	})
	// A start that finds the old dossier would only come here again.
	if !m.confirmed.Load() && m.saver.Err() == nil {
		m.outdate.Do(func() { close(m.outdated) })
	}
}

// followGrace passes on each change of the cluster's export grace.
func (m *member) followGrace(grace fleet.Duration, set func(time.Duration)) {
	for {
		d, changed := m.current()
		if now := d.Charter.Settings.ExportGrace; now != grace && now != 0 {
			grace = now
			set(time.Duration(grace))
		}
		if !routine.Doze(m.ctx, renewalCheck, changed) {
			return
		}
	}
}
