//go:build system

package system

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"tend/integration/internal/rig"
	"tend/internal/model/report"
	"tend/internal/testkit/testhost"
)

const floatingProgram = `
election "vip" {}
address "192.0.2.10/24" { interface = "eth0", while = @election["vip"] }
address "2001:db8::10/64" { interface = "eth0", while = @election["vip"] }
`

// balancer is a voter that stands for the floating addresses.
type balancer struct {
	*testhost.Host
	daemon *testhost.Daemon
	flags  []string
	kernel *netlink.Handle
}

func (b *balancer) start(once ...string) {
	b.daemon = b.StartDaemon(floatingProgram, slices.Concat(b.flags, once)...)
	b.daemon.Await(converged)
}

// floats gives how many of the floating addresses the host has.
func (b *balancer) floats(tb testing.TB) (count int) {
	addresses, err := b.kernel.AddrList(nil, netlink.FAMILY_ALL)
	for range 10 {
		if err != nil { // A dump that a change interrupts is worth another try.
			addresses, err = b.kernel.AddrList(nil, netlink.FAMILY_ALL)
		}
	}
	if err != nil {
		tb.Fatal(err)
	}
	for _, address := range addresses {
		if address.IP.Equal(net.ParseIP("192.0.2.10")) || address.IP.Equal(net.ParseIP("2001:db8::10")) {
			count++
		}
	}
	return count
}

func bootBalancers(tb testing.TB) (all []*balancer) {
	tb.Helper()
	hub := testhost.BootBare(tb)
	hub.Run("ip link add br0 up type bridge")
	for i := range 3 {
		b := &balancer{Host: testhost.Boot(tb)}
		b.flags = []string{"--name", fmt.Sprint("lb", i), "--listen", plugIn(tb, b.Host, hub, 11+i) + ":7400"}
		namespace, err := netns.GetFromPid(b.PID())
		if err == nil {
			b.kernel, err = netlink.NewHandleAt(namespace)
			namespace.Close()
		}
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(b.kernel.Close)
		if all = append(all, b); i == 0 {
			b.start("--cluster-init")
		} else {
			b.start("--join", strings.TrimSpace(all[0].Run("tend cluster token 2>/dev/null")))
		}
	}
	all[0].Eventually(`test "$(tend cluster members --json | grep -o '"voter"' | wc -l)" = 3`)
	return all
}

// awaitMove gives the host, other than former, that comes to have both addresses. No two hosts may have any at once.
func awaitMove(tb testing.TB, all []*balancer, former *balancer) *balancer {
	tb.Helper()
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		for _, b := range all {
			if b == former || b.floats(tb) == 0 {
				continue
			}
			// The former holder is looked at second, so that a move between the two looks is no overlap.
			if former != nil && former.floats(tb) > 0 {
				tb.Fatalf("%s has an address that %s still has", b.flags[1], former.flags[1])
			}
			if b.floats(tb) == 2 {
				return b
			}
		}
	}
	tb.Fatal("no host has taken the addresses")
	return nil
}

func TestAFloatingAddressIsNeverOnTwoHosts(t *testing.T) {
	t.Parallel()
	all := bootBalancers(t)
	holder := awaitMove(t, all, nil)
	for _, strike := range []func(*balancer) (mend func()){
		func(b *balancer) func() { b.daemon.Kill(); return func() { b.start() } },
		func(b *balancer) func() { return b.daemon.Freeze() },
		func(b *balancer) func() { b.daemon.Stop(); return func() { b.start() } },
		func(b *balancer) func() {
			b.Run("nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; }; add rule inet cut in iif eth0 drop'")
			return func() { b.Run("nft delete table inet cut") }
		},
	} {
		former := holder
		mend := strike(former)
		holder = awaitMove(t, all, former)
		mend()
		former.daemon.Await(func(r report.Report) bool {
			return r.Converged && strings.Contains(entryOf(r, "election", "vip").Note, "led by")
		})
		if former.floats(t) > 0 {
			t.Fatalf("%s took an address back", former.flags[1])
		}
	}
}

// BenchmarkFloatingAddress times from the end of the holder's daemon until another host has the addresses.
func BenchmarkFloatingAddress(b *testing.B) {
	const rounds = 6
	all := bootBalancers(b)
	holder := awaitMove(b, all, nil)
	for _, how := range []string{"KILL", "TERM"} {
		var samples rig.Samples
		for range rounds {
			former := holder
			pid := strconv.Itoa(former.daemon.Status().Daemon.PID)
			samples.Time(func() {
				former.Run("kill -" + how + " " + pid)
				holder = awaitMove(b, all, former)
			})
			former.Eventually("! kill -0 " + pid)
			former.start()
			time.Sleep(3 * time.Second) // A node that has only just started allows for leaders that it did not see.
		}
		b.ReportMetric(samples.Percentile(50), how+"-median-ms")
		b.ReportMetric(samples.Percentile(99), how+"-worst-ms")
	}
	b.ReportMetric(0, "ns/op")
}

func TestAServiceEndsStoppedOnAStandby(t *testing.T) {
	t.Parallel()
	h := testhost.Boot(t)
	addVendorUnit(h, "primary.service", loggingUnit("primary"))
	addVendorUnit(h, "sluggish.service", "[Service]\nExecStartPre=sh -c 'touch /run/starting; exec sleep 600'\nExecStart=sleep infinity\nTimeoutStartSec=infinity\n")
	h.Run("systemctl enable --now primary && touch /run/barred")
	const (
		standby = `! systemctl is-active primary && ! systemctl is-enabled primary && ! findmnt /srv/data && ! grep /srv/data /etc/fstab &&
			! ls /etc/cron.d/tend-* && test "$(systemctl show -P ControlPID sluggish) $(sysctl -n net.ipv4.ip_default_ttl)" = "0 64"`
		leader = `systemctl is-active primary && systemctl is-enabled primary && findmnt /srv/data && ls /etc/cron.d/tend-* &&
			test -e /run/starting -a "$(sysctl -n net.ipv4.ip_default_ttl)" = 99`
	)
	d := h.Daemon(`
election "vip" { eligible = !fs.exists("/run/barred") }
component primary() {
  mount "/srv/data" { device = "tmpfs", fstype = "tmpfs" }
  service "primary" { state = "running", enabled = true, after = @mount["/srv/data"] }
  service "sluggish" { state = "running" }
  sysctl "net.ipv4.ip_default_ttl" { value = 99 }
  cron "report" { schedule = "@daily", run = "true" }
}
primary "p" { while = @election["vip"] }
`)
	h.Run(standby)
	h.Run("rm /run/barred")
	h.Eventually(leader)
	h.Run("touch /run/barred")
	h.Eventually(standby)
	awaitConverged(d)
	h.Run("systemctl start primary || true")
	h.Eventually("! systemctl is-active primary")
}
