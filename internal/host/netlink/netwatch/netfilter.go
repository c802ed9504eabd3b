package netwatch

import (
	"context"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
	"tend/resource"
)

// Netfilter is the feed of the NETLINK_NETFILTER family: changes to nftables.
type Netfilter struct{}

// WatchTable names the events of one nftables table and of all that is in it. The family is an NFPROTO_ number.
func WatchTable(family uint8, name string) resource.Watch {
	return resource.Watch{Feed: Netfilter{}, Topic: tableTopic(family, name)}
}

func tableTopic(family uint8, name string) string { return strconv.Itoa(int(family)) + " " + name }

func (Netfilter) String() string { return "nftables events" }

// Run implements resource.Feed.
func (Netfilter) Run(ctx context.Context, publisher resource.Publisher) error {
	subscription, err := nlconn.Subscribe(unix.NETLINK_NETFILTER, unix.NFNLGRP_NFTABLES)
	if err != nil {
		return err
	}
	defer subscription.Close()
	publisher.Ready()
	return subscription.Follow(ctx, func() (nlconn.Drained, error) {
		touched := map[string]struct{}{}
		drained, err := subscription.Drain(func(event nlconn.Message) {
			const header = nl.SizeofNfgenmsg
			// Every kind of object names its table in its first attribute.
			if len(event.Data) > header && event.Header.Type != unix.NFNL_SUBSYS_NFTABLES<<8|unix.NFT_MSG_NEWGEN {
				name := unix.ByteSliceToString(nlconn.Find(event.Data[header:], unix.NFTA_TABLE_NAME))
				touched[tableTopic(event.Data[0], name)] = struct{}{}
			}
		})
		if drained.Lost {
			publisher.PublishAll()
		}
		for topic := range touched {
			publisher.Publish(topic)
		}
		return drained, err
	})
}
