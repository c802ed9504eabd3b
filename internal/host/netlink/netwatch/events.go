package netwatch

import (
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

// news is what some events call for publishing.
type news struct {
	topics []string
	routes []rtnl.RouteKey
	// These stand for the wide topics, and for all topics.
	anyAddress, anyDefault, anyRoute, everything bool
}

func (n news) publish(publisher resource.Publisher) {
	if publisher == nil {
		return
	}
	if n.everything {
		publisher.PublishAll()
		return
	}
	for _, topic := range n.topics {
		publisher.Publish(topic)
	}
	if len(n.topics) > 0 && len(n.routes) > 0 {
		// The repair of a link or an address should not queue behind the waking of all its routes.
		runtime.Gosched()
	}
	for _, key := range n.routes {
		publisher.Publish(RouteTopic(key))
	}
	if n.anyAddress {
		publisher.Publish(Addresses)
	}
	if n.anyAddress || n.anyDefault {
		publisher.Publish(DefaultRoutes)
	}
	if n.anyAddress || n.anyRoute {
		publisher.Publish(Routes)
	}
}

func (m *Mirror) absorb(event nlconn.Message) {
	switch event.Header.Type {
	case unix.RTM_NEWLINK, unix.RTM_DELLINK:
		if link, ok := rtnl.ParseLink(event); ok {
			m.absorbLink(link, event.Header.Type == unix.RTM_DELLINK)
		}
	case unix.RTM_NEWADDR, unix.RTM_DELADDR:
		if address, ok := rtnl.ParseAddress(event); ok {
			m.absorbAddress(address, event.Header.Type == unix.RTM_DELADDR)
		}
	case unix.RTM_NEWROUTE, unix.RTM_DELROUTE:
		m.absorbRoute(event)
	case unix.RTM_DELNEXTHOP:
		// Its IPv4 routes go with no event. None that a program declares is among them.
		m.news.anyRoute, m.news.anyDefault = true, true
	}
}

func (m *Mirror) absorbLink(link rtnl.Link, deleted bool) {
	m.news.anyAddress = true
	m.news.topics = append(m.news.topics, LinkTopic(link.Name))
	for _, name := range link.AltNames {
		m.news.topics = append(m.news.topics, LinkTopic(name))
	}
	known, isKnown := m.names[link.Index]
	renamed := isKnown && known != link.Name && !slices.Contains(link.AltNames, known)
	if renamed {
		m.news.topics = append(m.news.topics, LinkTopic(known))
	}
	if renamed || deleted {
		delete(m.names, link.Index)
		delete(m.indexes, known)
	}
	delete(m.addresses, link.Index)
	if renamed || deleted || !link.Up() {
		m.doubtRoutes(rtnl.Address{Link: link.Index})
	}
	if !deleted && link.Up() {
		m.wakeAwaited()
	}
}

func (m *Mirror) absorbAddress(address rtnl.Address, deleted bool) {
	m.news.anyAddress = true
	m.news.topics = append(m.news.topics, AddressTopic(address.CIDR.Addr()))
	delete(m.addresses, address.Link)
	if !deleted {
		m.wakeAwaited()
		return
	}
	// Only the loss of a link's last IPv4 address drops all its routes, and that is never a secondary one.
	if address.CIDR.Addr().Is6() || address.Has(unix.IFA_F_SECONDARY) {
		address.Link = 0
	}
	m.doubtRoutes(address)
}

// doubtRoutes deals with the routes that the kernel drops with no event: those through a link, and those from an address.
func (m *Mirror) doubtRoutes(lost rtnl.Address) {
	for _, t := range m.tables {
		m.news.routes = t.doubtUsers(m.news.routes, lost.Link, lost.CIDR.Addr())
	}
}

func (m *Mirror) absorbRoute(event nlconn.Message) {
	m.news.anyRoute = true
	hops := rtnl.AppendRoute(nil, event)
	if len(hops) == 0 {
		return
	}
	route := hops[0]
	m.news.anyDefault = m.news.anyDefault || route.To.Bits() == 0 && route.Table == unix.RT_TABLE_MAIN
	if t := m.tables[route.In()]; t != nil {
		t.absorb(event, hops)
	}
	// Whoever makes a change here checks its result, and need not be woken by it.
	if !m.conn.Caused(event) {
		m.news.routes = append(m.news.routes, route.RouteKey)
	}
	if event.Header.Type == unix.RTM_NEWROUTE {
		if delete(m.awaited, route.RouteKey); route.Type == unix.RTN_UNICAST && !route.Via.IsValid() {
			m.wakeAwaited()
		}
	}
}

func (m *Mirror) wakeAwaited() {
	if len(m.awaited) == 0 {
		return
	}
	for key := range m.awaited {
		m.news.routes = append(m.news.routes, key)
	}
	m.awaited = map[rtnl.RouteKey]struct{}{}
}
