package network

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/rtnl"
)

// announcer tells neighbours that an address has moved here. It keeps its socket, since closing one takes milliseconds.
type announcer struct {
	mu     sync.Mutex
	socket *int
	// owed has the IDs of the addresses that were taken while their link had no carrier.
	owed sync.Map
}

// catchUp makes an announcement that is owed, once it can be heard. The carrier's coming is an event, which leads to a check.
func (a *announcer) catchUp(step *addressStep) {
	if step.env.DryRun || step.spec.State == absent || step.have == nil || step.have.Has(unix.IFA_F_TENTATIVE) || !step.link.Carrier() {
		return
	}
	if _, owed := a.owed.LoadAndDelete(step.env.ID); owed {
		step.announce()
	}
}

// announce only logs a failure: the address works, and neighbours find it when their caches run out.
func (a *announcer) announce(log *slog.Logger, link rtnl.Link, ip netip.Addr) {
	if !link.Carrier() || !link.Ethernet || link.Flags&unix.IFF_NOARP != 0 {
		return
	}
	var err error
	if ip.Is4() {
		err = a.send(link, unix.ETH_P_ARP, [8]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, gratuitousARP(link.MAC, ip))
	} else {
		err = a.send(link, unix.ETH_P_IPV6, [8]byte{0x33, 0x33, 0, 0, 0, 1}, neighbourAdvertisement(link.MAC, ip, link.Routes6))
	}
	if err != nil {
		log.Warn("cannot announce the address to its neighbours", "error", err)
	}
}

func (a *announcer) send(link rtnl.Link, protocol uint16, to [8]byte, packet []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.socket == nil {
		// With no protocol, the socket receives nothing.
		fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
		if err != nil {
			return fmt.Errorf("open a packet socket, which needs the CAP_NET_RAW capability: %w", err)
		}
		a.socket = &fd
	}
	networkOrder := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, protocol))
	return unix.Sendto(*a.socket, packet, 0, &unix.SockaddrLinklayer{Protocol: networkOrder, Ifindex: link.Index, Halen: 6, Addr: to})
}

// gratuitousARP is a request for one's own address.
func gratuitousARP(mac net.HardwareAddr, ip netip.Addr) []byte {
	header := []byte{0, unix.ARPHRD_ETHER, unix.ETH_P_IP >> 8, 0, 6, 4, 0, 1}
	return slices.Concat(header, mac, ip.AsSlice(), make([]byte, 6), ip.AsSlice())
}

// neighbourAdvertisement is a whole IPv6 packet, to all nodes. A router must say
// that it is one, or its neighbours drop their default routes through it.
func neighbourAdvertisement(mac net.HardwareAddr, ip netip.Addr, router bool) []byte {
	const advertisement, routerFlag, overrideFlag, targetMAC, hopLimit = 136, 0x80, 0x20, 2, 255
	icmp := slices.Concat([]byte{advertisement, 0, 0, 0, overrideFlag, 0, 0, 0}, ip.AsSlice(), []byte{targetMAC, 1}, mac)
	if router {
		icmp[4] |= routerFlag
	}
	ends := slices.Concat(ip.AsSlice(), netip.IPv6LinkLocalAllNodes().AsSlice())
	length := byte(len(icmp))
	binary.BigEndian.PutUint16(icmp[2:], checksum(slices.Concat(ends, []byte{0, length, 0, unix.IPPROTO_ICMPV6}, icmp)))
	return slices.Concat([]byte{6 << 4, 0, 0, 0, 0, length, unix.IPPROTO_ICMPV6, hopLimit}, ends, icmp)
}

// checksum is the Internet checksum of an even number of bytes.
func checksum(data []byte) uint16 {
	var sum uint32
	for word := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}
