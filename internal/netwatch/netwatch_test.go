package netwatch_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tend/engine/resource"
	"tend/internal/netwatch"
	"tend/internal/testns"
	"tend/internal/watch"
)

func TestALinkEventWakesTheWatchersOfRoutes(t *testing.T) {
	if !testns.Enter(t, unix.CLONE_NEWNET) {
		return
	}
	hub := watch.New(slog.New(slog.DiscardHandler))
	defer hub.Close() // returns only once the feed has stopped
	woken := make(chan struct{}, 100)
	hub.Subscribe([]resource.Watch{netwatch.Watch(netwatch.Routes)}, func() { woken <- struct{}{} })
	for len(woken) > 0 {
		<-woken
	}
	loopback, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(loopback)
	}
	if err != nil {
		t.Fatal(err)
	}
	select {
	case <-woken:
	case <-time.After(time.Minute):
		t.Fatal("no event")
	}
}
