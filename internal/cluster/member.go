package cluster

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tend/internal/cluster/exchange"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/registry"
	"tend/internal/cluster/store"
	"tend/internal/cluster/voter"
	"tend/internal/host/durable"
	"tend/internal/model/fleet"
)

// member is a node in a cluster. In a daemon it follows the cluster, shows that it is alive, and votes when it is chosen.
type member struct {
	config      Config
	home        home
	saver       *durable.Saver
	credentials pki.Credentials
	conn        *store.Conn
	registry    *registry.Registry
	exchange    *exchange.Exchange
	place       place
	// hints are the addresses of a token that was given to a node that is a member already.
	hints []string
	seed  maphash.Seed
	began time.Time

	// ctx ends when the node stops or departs. The voter's outlasts it, for the last requests.
	ctx, voterCtx   context.Context
	stop, stopVoter context.CancelFunc
	workers, voting sync.WaitGroup
	// shown is closed when the node has first shown that it is alive.
	shown, outdated chan struct{}
	outdate         sync.Once
	// confirmed is set once the store has shown the node its own record.
	confirmed atomic.Bool
	// server is the node's member of the store, while it runs one.
	server atomic.Pointer[voter.Server]
	// disk is held, before mu, to add or delete a store or a snapshot.
	disk, recovering sync.Mutex

	mu      sync.Mutex
	dossier dossier
	// changed is closed, and replaced, when dossier does.
	changed chan struct{}
	// voterErr says why the node cannot serve as the voter or learner that it is.
	voterErr error
	// snapshotErr is why the last snapshot failed, if it did.
	snapshotErr error
	// reborn is closed, and replaced, when life is.
	life   string
	reborn chan struct{}
}

func openMember(config Config, d dossier) (*member, error) {
	m := &member{
		config: config, home: homeIn(config.StateDir), dossier: d, place: d.place, seed: maphash.MakeSeed(), began: time.Now(),
		changed: make(chan struct{}), shown: make(chan struct{}), outdated: make(chan struct{}), reborn: make(chan struct{}),
		saver: durable.NewSaver("the cluster's state", config.Log),
	}
	setup := store.Config{Node: d.Node.Name, Timing: d.timing(), Connect: d.External.dial(d.timing())}
	if !d.External.given() {
		if err := m.credentials.Set(d.papers()); err != nil {
			return nil, fmt.Errorf("the certificate in %s cannot be used: %w", m.home, err)
		}
		setup.Serial, setup.Epoch = d.Node.Serial, d.Latest
		setup.Connect = func(address string) (*clientv3.Client, error) { return m.dial(address, d.timing()) }
	}
	if config.Token != nil {
		if token, err := readToken(config); err == nil && token.Pins(d.Charter.Trust) {
			m.hints = token.Addresses
		}
	}
	setup.Endpoints = m.endpoints(d)
	m.conn = store.Open(setup)
	m.registry, m.exchange = registry.New(m.conn), exchange.New(setup.Timing, m.ring)
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.voterCtx, m.stopVoter = context.WithCancel(context.Background())
	if !config.Lasting {
		return m, nil
	}
	m.save(d)
	m.workers.Go(m.watchContact)
	m.workers.Go(m.keepAlive)
	m.workers.Go(func() { m.conn.Follow(m.ctx, store.NodeKey(d.Node.Name), m.takeRecord) })
	if !d.External.given() {
		m.warnOfIgnoredFlags(d)
		m.workers.Go(func() { m.conn.Follow(m.ctx, store.CharterPrefix, m.takeCharter) })
		m.workers.Go(m.keepPapers)
		m.workers.Go(m.keepSnapshots)
		m.workers.Go(m.keepLookout)
		m.voting.Go(m.vote)
	}
	return m, nil
}

func (m *member) warnOfIgnoredFlags(d dossier) {
	given := m.config.Settings
	given.ExportGrace = 0
	if wanted, _ := registry.Amend(d.Charter.Settings, given); wanted != d.Charter.Settings {
		m.config.Log.Warn("the cluster's own --voters, --voter-grace, --heartbeat and settings for snapshots hold; to change them, run on a voter: tend cluster set")
	}
}

func (m *member) dial(address string, timing store.Timing) (*clientv3.Client, error) {
	if address == m.place.Address {
		address = m.place.local()
	}
	return store.Dial(address, m.credentials.Client(), timing)
}

// endpoints puts the node itself first if it votes, then the voters in an order that spreads the clients, then whoever may vote by now.
func (m *member) endpoints(d dossier) []string {
	if d.External.given() || d.Departed != "" {
		return d.External.Endpoints
	}
	var own, voters, others []string
	for _, peer := range d.Charter.Directory.Peers {
		switch {
		case peer.Name == d.Node.Name:
			own = []string{d.Address}
		case peer.Role == fleet.Voter && !peer.Down:
			voters = append(voters, peer.Address)
		default:
			others = append(others, peer.Address)
		}
	}
	slices.SortFunc(voters, func(a, b string) int { return cmp.Compare(maphash.String(m.seed, a), maphash.String(m.seed, b)) })
	var all []string
	for _, address := range slices.Concat(own, voters, others, m.hints, d.Charter.Directory.Spares) {
		if !slices.Contains(all, address) && (address != d.Address || own != nil) {
			all = append(all, address)
		}
	}
	return all
}

// current gives the dossier, and a channel that is closed when it next changes.
func (m *member) current() (dossier, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dossier, m.changed
}

// amend changes the dossier, and stores it. edit must replace maps and slices, not change them.
func (m *member) amend(edit func(*dossier)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before, after := m.dossier, m.dossier
	if edit(&after); before.Departed != "" || reflect.DeepEqual(before, after) {
		return
	}
	if !after.External.given() && after.Departed == "" {
		if err := m.credentials.Set(after.papers()); err != nil {
			m.config.Log.Error("the cluster has sent a certificate that cannot be used", "error", err)
			return
		}
	}
	m.save(after)
	if endpoints := m.endpoints(after); !slices.Equal(endpoints, m.endpoints(before)) {
		m.conn.SetEndpoints(endpoints)
	}
	if after.Latest != before.Latest {
		m.conn.Require(after.Latest)
	}
	if after.Node.Role != before.Node.Role && after.Departed == "" {
		m.config.Log.Info("this node is now a " + string(after.Node.Role))
	}
	m.dossier = after
	close(m.changed)
	m.changed = make(chan struct{})
}

// save may fail, since a full disk must not keep a member from enforcing.
func (m *member) save(d dossier) { _ = m.saver.Save(func() error { return m.home.save(d) }) }

func (m *member) close() {
	if m == nil {
		return
	}
	m.stop()
	m.workers.Wait()
	m.conn.Close()
	m.stopVoter()
	m.voting.Wait()
	m.saver.Close()
}
