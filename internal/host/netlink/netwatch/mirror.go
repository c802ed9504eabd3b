package netwatch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

const (
	// addressAge is how long a link's addresses are remembered: long enough for a batch to read them once.
	addressAge = time.Second
	// tableAge is how long a routing table is believed without reading it again, for what the kernel does not report.
	tableAge = 5 * time.Minute
)

// Mirror answers questions about the network without reading whole tables each
// time. It is never stale: the kernel queues an event before it answers the
// request that caused it, and each question first takes in all that is queued.
// So it works with or without a running feed. The zero value is ready to use.
type Mirror struct {
	conn nlconn.Conn
	// following keeps a feed that starts from overlapping with one that ends.
	following sync.Mutex
	// loading has large changes go one after another, so that what follows the first overlaps with the next.
	loading sync.Mutex

	mu           sync.Mutex
	subscription *nlconn.Subscription
	publisher    resource.Publisher
	news         news
	// names and indexes know the links that were asked for.
	names     map[int]string
	indexes   map[string]int
	addresses map[int]addressList
	tables    map[rtnl.Table]*table
	// awaited are the routes that are wanted, and that the kernel may have no way for yet.
	awaited map[rtnl.RouteKey]struct{}
	dumps   int
}

type addressList struct {
	items []rtnl.Address
	read  time.Time
}

// Watch names a topic of the feed that keeps the mirror up to date.
func (m *Mirror) Watch(topic string) resource.Watch {
	return resource.Watch{Feed: Routing{m}, Topic: topic}
}

func (m *Mirror) follow(ctx context.Context, publisher resource.Publisher) error {
	m.following.Lock()
	defer m.following.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.publisher = nil
	}()
	var subscription *nlconn.Subscription
	if _, err := m.current(func() error {
		subscription, m.publisher = m.subscription, publisher
		return nil
	}); err != nil {
		return err
	}
	publisher.Ready()
	return subscription.Follow(ctx, func() (nlconn.Drained, error) { return m.current(func() error { return nil }) })
}

// Close releases the sockets, which a later question opens again. No feed may be running.
func (m *Mirror) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.subscription != nil {
		m.subscription.Close()
	}
	m.subscription = nil
	m.forget()
	m.conn.Close()
}

func (m *Mirror) forget() {
	m.names, m.indexes, m.addresses = map[int]string{}, map[string]int{}, map[int]addressList{}
	m.tables, m.awaited = map[rtnl.Table]*table{}, map[rtnl.RouteKey]struct{}{}
}

// current takes in the queued events, and then calls read under the lock.
func (m *Mirror) current(read func() error) (nlconn.Drained, error) {
	m.mu.Lock()
	defer func() {
		// Waking many watchers takes a while, which the first of them should not wait for.
		publisher, due := m.publisher, m.news
		m.news = news{}
		m.mu.Unlock()
		due.publish(publisher)
	}()
	if m.subscription == nil {
		var err error
		if m.subscription, err = nlconn.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK, unix.RTNLGRP_NEXTHOP,
			unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE); err != nil {
			return nlconn.Drained{}, err
		}
		m.forget()
	}
	drained, err := m.subscription.Drain(m.absorb)
	if drained.Lost {
		m.forget()
		m.news.everything = true
	}
	if err != nil {
		return drained, err
	}
	return drained, read()
}

// Link reads a link from the kernel.
func (m *Mirror) Link(name string) (link rtnl.Link, err error) {
	_, err = m.current(func() (err error) {
		link, err = m.readLink(name)
		return err
	})
	return link, err
}

func (m *Mirror) readLink(name string) (rtnl.Link, error) {
	link, err := rtnl.LinkNamed(&m.conn, name)
	if err == nil {
		delete(m.indexes, m.names[link.Index])
		m.names[link.Index], m.indexes[name] = name, link.Index
	}
	return link, err
}

// Index gives the number of a link, or 0 for the empty name.
func (m *Mirror) Index(name string) (index int, err error) {
	if name == "" {
		return 0, nil
	}
	_, err = m.current(func() error {
		if index = m.indexes[name]; index != 0 {
			return nil
		}
		link, err := m.readLink(name)
		index = link.Index
		return err
	})
	return index, err
}

// Name gives the name of a link. It is empty for 0, and for a link that is gone.
func (m *Mirror) Name(index int) (string, error) {
	if index == 0 {
		return "", nil
	}
	link, err := rtnl.LinkAt(&m.conn, index)
	if errors.Is(err, rtnl.ErrNoLink) {
		return "", nil
	}
	return link.Name, err
}

// Addresses gives the addresses of a link. The caller must not change the slice.
func (m *Mirror) Addresses(link int) (addresses []rtnl.Address, err error) {
	_, err = m.current(func() (err error) {
		if known := m.addresses[link]; time.Since(known.read) < addressAge {
			addresses = known.items
		} else if addresses, err = rtnl.Addresses(&m.conn, link); err == nil {
			m.addresses[link] = addressList{addresses, time.Now()}
		}
		return err
	})
	return addresses, err
}

// Routes gives the routes with a key, in the kernel's order. The caller must not change the slice.
func (m *Mirror) Routes(key rtnl.RouteKey) (routes []rtnl.Route, err error) {
	_, err = m.current(func() error {
		t := m.tables[key.In()]
		if t == nil || !t.knows(key) {
			all, err := rtnl.Routes(&m.conn, key.In())
			if err != nil {
				return err
			}
			m.dumps++
			t = m.replaceTable(key, all)
		}
		routes = t.routes[key]
		return nil
	})
	return routes, err
}

// replaceTable wakes the watchers of what is gone: an event that is still queued will no longer find it.
func (m *Mirror) replaceTable(asked rtnl.RouteKey, routes []rtnl.Route) *table {
	fresh := newTable(routes)
	if old := m.tables[asked.In()]; old != nil {
		for key, before := range old.routes {
			if _, told := old.doubted[key]; !told && !slices.Equal(before, fresh.routes[key]) {
				m.news.routes = append(m.news.routes, key)
			}
		}
	}
	m.tables[asked.In()] = fresh
	return fresh
}

// Dumps counts how often a whole routing table was read.
func (m *Mirror) Dumps() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dumps
}

// Doubt has the routes with a key read from the kernel next time.
func (m *Mirror) Doubt(key rtnl.RouteKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if t := m.tables[key.In()]; t != nil {
		t.doubted[key] = struct{}{}
	}
}

// Await has the key's topic published once, when a link, an address or a
// direct route next appears that may make a gateway reachable.
func (m *Mirror) Await(key rtnl.RouteKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.publisher != nil {
		m.awaited[key] = struct{}{}
	}
}

// Change sends one request.
func (m *Mirror) Change(request nlconn.Message) error { return m.ChangeAll(request)[0] }

// ChangeAll sends requests in order, and gives one error, or nil, for each.
func (m *Mirror) ChangeAll(requests ...nlconn.Message) []error {
	if len(requests) > nlconn.Window {
		m.loading.Lock()
		defer m.loading.Unlock()
	}
	errs := make([]error, 0, len(requests))
	for window := range slices.Chunk(requests, nlconn.Window) {
		// The kernel's work takes the longest, so questions are answered meanwhile.
		errs = append(errs, m.conn.Do(window...)...)
		// Taking the events in as they come keeps them from overrunning the queue. The next question meets a failure again.
		_, _ = m.current(func() error { return nil })
		// The event for a new IPv6 address may come late.
		m.mu.Lock()
		clear(m.addresses)
		m.mu.Unlock()
	}
	return errs
}
