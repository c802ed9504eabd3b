package daemon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"tend/internal/cluster"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
)

const (
	// hearingPatience is how long changes wait at a start for the cluster's pauses, once a voter has answered.
	hearingPatience = 2 * time.Second
	// tellingLimit bounds one attempt to tell the cluster, and tellingRetry is the time to the next.
	tellingLimit, tellingRetry = 10 * time.Second, time.Second
)

// clusterPauses is what a member knows of the cluster's. All is nil in a lone node.
type clusterPauses struct {
	// records is nil until the cluster has been heard from.
	records map[string]pause.Record
	// news says that there may be something to tell the cluster.
	news chan struct{}
	// release lets the first changes go ahead.
	release func()
}

func (c *clusterPauses) prepare() (known <-chan struct{}) {
	released := make(chan struct{})
	c.news, c.release = make(chan struct{}, 1), sync.OnceFunc(func() { close(released) })
	return released
}

func reaching(pauses pause.Set, name string, node *cluster.Node) pause.Set {
	labels, _ := node.Labels()
	environment := cmp.Or(labels[deploy.EnvironmentLabel], deploy.DefaultEnvironment)
	return pauses.Where(func(p pause.Pause) bool { return p.Reaches(name, environment) })
}

// recallPauses is for a single pass. It goes by what the node last heard if the cluster does not answer.
func (s *session) recallPauses(ctx context.Context, node *cluster.Node) {
	if s.book = s.readPauses(); !node.IsMember() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hearingPatience)
	defer cancel()
	if all, err := (pause.Register{Store: node.Store()}).InForce(ctx); err == nil {
		s.book.heard = reaching(all, s.Name, node)
	}
}

func (d *daemon) followClusterPauses(ctx context.Context) (stop func()) {
	if !d.hasPeers {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var work sync.WaitGroup
	work.Go(func() { d.node.Store().Follow(ctx, pause.Prefix, d.hearOfPauses) })
	work.Go(func() {
		d.awaitPauses(ctx)
		d.tellOfPauses(ctx)
	})
	return func() {
		cancel()
		work.Wait()
	}
}

// awaitPauses holds the first changes, so that a node that was off does not undo what a pause protects.
// It waits only as long as a healthy cluster needs.
func (d *daemon) awaitPauses(ctx context.Context) {
	contact, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		d.node.AwaitContact(contact)
		if connected, _ := d.node.Store().Connected(); connected {
			select {
			case <-contact.Done():
			case <-time.After(hearingPatience):
			}
		}
		if ctx.Err() == nil {
			d.pauses.release()
		}
	}()
	select {
	case <-d.book.known:
	case <-ctx.Done():
	}
}

func (d *daemon) hearOfPauses(entries []fleet.Entry, whole bool) {
	d.pauses.mu.Lock()
	defer d.pauses.mu.Unlock()
	if whole || d.pauses.records == nil {
		d.pauses.records = map[string]pause.Record{}
	}
	var swept []string
	for _, entry := range entries {
		if record := pause.Decode(entry); entry.Version == 0 {
			swept = append(swept, record.ID)
		} else {
			d.pauses.records[record.ID] = record
		}
	}
	// A record that has gone may have said who resumed it.
	d.takeRecords(swept)
	for _, id := range swept {
		delete(d.pauses.records, id)
	}
	d.pauses.release()
}

// takeRecords puts in force those that reach the node. The caller holds mu.
func (d *daemon) takeRecords(except []string) {
	var all pause.Set
	for id, record := range d.pauses.records {
		if record.InForce(time.Now()) && !slices.Contains(except, id) {
			all = append(all, record.Pause)
		}
	}
	if d.replaceHeard(pause.Join(reaching(all, d.Name, d.node))) {
		d.applyPauses()
	}
	signal(d.pauses.news)
}

// replaceHeard reports whether that is a change. The caller holds mu.
func (d *daemon) replaceHeard(heard pause.Set) (changed bool) {
	lacking := func(in pause.Set) func(pause.Pause) bool {
		return func(p pause.Pause) bool {
			_, found := in.Find(p.ID)
			return !found
		}
	}
	taken, lifted := heard.Where(lacking(d.book.heard)), d.book.heard.Where(lacking(heard))
	for _, p := range taken {
		d.recordPause("take pause", p, p.By, p.Reason)
	}
	for _, p := range lifted {
		var how pause.Resumption
		if resumed := d.pauses.records[p.ID].Resumed; resumed != nil {
			how = *resumed
		} else if p.Expired(time.Now()) {
			how.Reason = "it has expired"
		}
		d.recordPause("lift pause", p, how.By, how.Reason)
	}
	if changed = len(taken)+len(lifted) > 0; changed {
		d.book.heard = heard
		d.saveHeard()
	}
	return changed
}

func (d *daemon) saveHeard() {
	if err := pause.HeardFile(d.StateDir).Save(d.book.heard); err != nil {
		d.Log.Error("cannot save the cluster's pauses; a restart during an outage would miss them", "error", err)
	}
}

// tellOfPauses keeps the node's statement true until ctx ends, and follows the node to another environment.
func (d *daemon) tellOfPauses(ctx context.Context) {
	teller := pauseTeller{daemon: d}
	for ctx.Err() == nil {
		_, relabelled := d.node.Labels()
		_, reposted := d.node.Post()
		connected, reconnected := d.node.Store().Connected()
		var again <-chan time.Time
		if connected {
			if next, err := teller.tell(ctx); err != nil {
				again = time.After(tellingRetry)
			} else if !next.IsZero() {
				again = time.After(min(time.Until(next), clockInterval))
			}
		}
		select {
		case <-ctx.Done():
		case <-d.pauses.news:
		case <-again:
		case <-reconnected:
			// The store may have been restored meanwhile.
			teller.stated = false
			// So may a pause have been lifted on this node alone.
			if d.inContact() {
				d.retakeRecords()
			}
		case <-reposted:
		case <-relabelled:
			d.retakeRecords()
		}
	}
}

func (d *daemon) inContact() bool {
	connected, _ := d.node.Store().Connected()
	return connected
}

func (d *daemon) retakeRecords() {
	d.pauses.mu.Lock()
	defer d.pauses.mu.Unlock()
	if d.pauses.records != nil {
		d.takeRecords(nil)
	}
}

// pauseTeller remembers what the node has told the cluster.
type pauseTeller struct {
	*daemon
	last pause.Statement
	// stated is set once the store is known to have last.
	stated bool
}

func (d *pauseTeller) state(ctx context.Context, own, heard pause.Set) (err error) {
	statement := pause.Statement{Taken: map[string]pause.Effect{}, Own: own}
	still, cancel := context.WithTimeout(ctx, stillPatience)
	defer cancel()
	for _, p := range heard {
		effect, known := d.last.Taken[p.ID]
		if !known {
			effect = d.effectOf(still, p)
		}
		statement.Taken[p.ID] = effect
	}
	if !d.stated || !reflect.DeepEqual(statement, d.last) {
		err = pause.Register{Store: d.node.Store()}.State(ctx, d.Name, statement)
		d.last, d.stated = statement, err == nil
	}
	return err
}

// tell gives the time at which a voter next has a record to sweep, or zero.
func (d *pauseTeller) tell(ctx context.Context) (next time.Time, err error) {
	d.pauses.mu.Lock()
	own, heard, records := slices.Clone(d.book.own), d.book.heard, slices.Collect(maps.Values(d.pauses.records))
	d.pauses.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, tellingLimit)
	defer cancel()
	err = d.state(ctx, own, heard)
	if post, _ := d.node.Post(); post.Listen == "" {
		return time.Time{}, err
	}
	var inForce pause.Set
	for _, record := range records {
		if record.InForce(time.Now()) {
			inForce = append(inForce, record.Pause)
		} else {
			err = errors.Join(err, d.sweepPause(ctx, record))
		}
	}
	return inForce.NextExpiry(), err
}

func (d *daemon) sweepPause(ctx context.Context, record pause.Record) error {
	swept, err := pause.Register{Store: d.node.Store()}.Sweep(ctx, record)
	if !swept || record.Resumed != nil {
		return err
	}
	return d.office.runs.Record(ctx, deploy.Decision{
		At: time.Now().UTC(), By: "tend", Action: "expire", Subject: record.Subject(), Environment: record.Environment, Reason: record.Reason,
	})
}
