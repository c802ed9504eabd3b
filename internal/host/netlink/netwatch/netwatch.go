// Package netwatch turns the kernel's netlink notifications into feeds, and keeps a mirror of what they tell.
package netwatch

import (
	"context"
	"net/netip"

	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

// The wide topics of Routing. Each takes in the changes that may silently change its subject.
const (
	Addresses = "addresses"
	Routes    = "routes"
	// DefaultRoutes is Addresses, and the default routes of the main table.
	DefaultRoutes = "default routes"
)

// LinkTopic is the topic of one link, by a name that it has or had.
func LinkTopic(name string) string { return "link " + name }

// AddressTopic is the topic of one address, on any link.
func AddressTopic(address netip.Addr) string { return "address " + address.String() }

// RouteTopic is the topic of the routes with one key. It tells of those that
// the kernel drops silently only once the Mirror has been asked for them.
func RouteTopic(key rtnl.RouteKey) string { return key.String() }

// Routing is the feed of the NETLINK_ROUTE family: links, addresses and routes.
type Routing struct {
	// Mirror, if set, is kept up to date by the feed's subscription.
	Mirror *Mirror
}

// Watch names one of the wide topics.
func Watch(topic string) resource.Watch { return resource.Watch{Feed: Routing{}, Topic: topic} }

func (Routing) String() string { return "netlink routing events" }

// Run implements resource.Feed.
func (r Routing) Run(ctx context.Context, publisher resource.Publisher) error {
	if r.Mirror == nil {
		r.Mirror = &Mirror{}
		defer r.Mirror.Close()
	}
	return r.Mirror.follow(ctx, publisher)
}
