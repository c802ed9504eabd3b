package netwatch

import (
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
)

// table is the copy of one routing table. It follows the events whose effect is
// plain, and doubts the keys of the others, so that asking for one reads the table again.
type table struct {
	read    time.Time
	routes  map[rtnl.RouteKey][]rtnl.Route
	doubted map[rtnl.RouteKey]struct{}
	// links and sources hold at least all that the routes use, so that other links come and go at no cost.
	links   map[int]bool
	sources map[netip.Addr]bool
}

func newTable(routes []rtnl.Route) *table {
	t := &table{
		read: time.Now(), routes: make(map[rtnl.RouteKey][]rtnl.Route, len(routes)),
		doubted: map[rtnl.RouteKey]struct{}{}, links: map[int]bool{}, sources: map[netip.Addr]bool{},
	}
	for _, route := range routes {
		// A dump repeats routes when the table changes under it.
		if known := t.routes[route.RouteKey]; !slices.Contains(known, route) {
			t.put(append(known, route))
		}
	}
	return t
}

func (t *table) put(routes []rtnl.Route) {
	t.routes[routes[0].RouteKey] = routes
	for _, route := range routes {
		if route.Link != 0 {
			t.links[route.Link] = true
		}
		if route.Source.IsValid() {
			t.sources[route.Source] = true
		}
	}
}

// knows does not let age delay a repair: a route that is known to be gone is gone.
func (t *table) knows(key rtnl.RouteKey) bool {
	_, doubted := t.doubted[key]
	return !doubted && (len(t.routes[key]) == 0 || time.Since(t.read) < tableAge)
}

// absorb may be given an event that the dump had seen already.
func (t *table) absorb(event nlconn.Message, hops []rtnl.Route) {
	key := hops[0].RouteKey
	known := t.routes[key]
	same, added := slices.Equal(known, hops), event.Header.Type == unix.RTM_NEWROUTE
	switch {
	case added && (same || len(known) == 0 || len(known) == 1 && event.Header.Flags&unix.NLM_F_REPLACE != 0):
		t.put(hops)
	case !added && (same || len(known) == 0):
		delete(t.routes, key)
	default:
		t.doubted[key] = struct{}{}
	}
}

// doubtUsers doubts the routes through a link or from a source, and adds their keys to a list. Either may be zero.
func (t *table) doubtUsers(keys []rtnl.RouteKey, link int, source netip.Addr) []rtnl.RouteKey {
	byLink, bySource := t.links[link], t.sources[source]
	if !byLink && !bySource {
		return keys
	}
	uses := func(r rtnl.Route) bool { return byLink && r.Link == link || bySource && r.Source == source }
	for key, routes := range t.routes {
		if slices.ContainsFunc(routes, uses) {
			t.doubted[key] = struct{}{}
			keys = append(keys, key)
		}
	}
	return keys
}
