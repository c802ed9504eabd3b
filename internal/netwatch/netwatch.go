// Package netwatch turns the kernel's netlink notifications into feeds.
package netwatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/engine/resource"
)

// The topics of Routing.
const (
	Links     = "link"
	Addresses = "address"
	Routes    = "route"
)

// Routing is the feed of the NETLINK_ROUTE family: links, addresses and routes.
type Routing struct{}

// Watch names one topic of Routing.
func Watch(topic string) resource.Watch { return resource.Watch{Feed: Routing{}, Topic: topic} }

func (Routing) String() string { return "netlink routing events" }

// Run implements resource.Feed.
func (Routing) Run(ctx context.Context, publisher resource.Publisher) error {
	socket, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK,
		unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE)
	if err != nil {
		return fmt.Errorf("subscribe to netlink: %w", err)
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, socket.Close)()
	publisher.Ready()
	for {
		messages, _, err := socket.Receive()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, unix.ENOBUFS):
			publisher.PublishAll()
		case err != nil:
			return fmt.Errorf("read from netlink: %w", err)
		}
		for _, message := range messages {
			for _, topic := range affected(message.Header.Type) {
				publisher.Publish(topic)
			}
		}
	}
}

// affected errs on the wide side: when a link or an address goes, the kernel
// drops the IPv4 routes through it with no event of their own.
func affected(messageType uint16) []string {
	switch messageType {
	case unix.RTM_NEWLINK, unix.RTM_DELLINK:
		return []string{Links, Addresses, Routes}
	case unix.RTM_NEWADDR, unix.RTM_DELADDR:
		return []string{Addresses, Routes}
	case unix.RTM_NEWROUTE, unix.RTM_DELROUTE:
		return []string{Routes}
	}
	return nil
}
