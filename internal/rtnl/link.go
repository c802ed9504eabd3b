// Package rtnl reads the kernel's links, addresses and routes, and words the requests that change them.
package rtnl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/internal/netlinkio"
)

// ErrNoLink matches the error for a link that does not exist.
var ErrNoLink = errors.New("does not exist")

// promoteSecondaries is IPV4_DEVCONF_PROMOTE_SECONDARIES.
const promoteSecondaries = 20

// Link is a network interface.
type Link struct {
	Index int
	Name  string
	Definition
	// Flags are the IFF_ bits.
	Flags  uint32
	MTU    int
	MAC    net.HardwareAddr
	Master int
	// Ethernet is set for a link whose neighbours are found by ARP and its IPv6 counterpart.
	Ethernet bool
	// PeerIndex is the other end of a veth, unless that is in another namespace.
	PeerIndex int
	// Promotes is set when an IPv4 subnet's other addresses outlive its first.
	Promotes bool
	// Routes6 is set when the link forwards IPv6.
	Routes6 bool
}

// Definition is what a virtual link is made from.
type Definition struct {
	// Type is empty for a physical link.
	Type string
	// Parent is the link beneath a vlan or vxlan, and ID its VLAN id or VNI.
	Parent, ID    int
	Local, Remote netip.Addr
	Port          int
}

// Up reports whether the link is switched on.
func (l Link) Up() bool { return l.Flags&unix.IFF_UP != 0 }

// Carrier reports whether the link can send.
func (l Link) Carrier() bool { return l.Flags&unix.IFF_LOWER_UP != 0 }

func linkHeader(index int, flags, mask uint32) netlinkio.Body {
	header := make([]byte, 4, 128)
	for _, word := range []uint32{uint32(index), flags, mask} {
		header = binary.NativeEndian.AppendUint32(header, word)
	}
	return header
}

// LinkNamed reads a link, by its name or one of its alternative names.
func LinkNamed(conn *netlinkio.Conn, name string) (Link, error) {
	return getLink(conn, name, linkHeader(0, 0, 0).Text(unix.IFLA_IFNAME, name))
}

// LinkAt reads a link by its index.
func LinkAt(conn *netlinkio.Conn, index int) (Link, error) {
	return getLink(conn, fmt.Sprint("number ", index), linkHeader(index, 0, 0))
}

func getLink(conn *netlinkio.Conn, name string, body []byte) (link Link, err error) {
	err = conn.Ask(netlinkio.Message{Type: unix.RTM_GETLINK, Body: body}, func(m netlinkio.Message) { link, _ = ParseLink(m) })
	switch {
	case errors.Is(err, unix.ENODEV):
		return link, fmt.Errorf("interface %s %w", name, ErrNoLink)
	case err != nil:
		return link, fmt.Errorf("read interface %s: %w", name, err)
	}
	return link, nil
}

// ParseLink reads a link message. It refuses those in which a bridge speaks of its ports.
func ParseLink(m netlinkio.Message) (link Link, ok bool) {
	if len(m.Body) < unix.SizeofIfInfomsg || m.Body[0] != unix.AF_UNSPEC {
		return link, false
	}
	link.Ethernet = binary.NativeEndian.Uint16(m.Body[2:]) == unix.ARPHRD_ETHER
	link.Index, link.Flags = int(netlinkio.Uint32(m.Body[4:])), netlinkio.Uint32(m.Body[8:])
	var lower int
	var info []byte
	elsewhere := false
	for kind, value := range netlinkio.Attributes(m.Body[unix.SizeofIfInfomsg:]) {
		switch kind {
		case unix.IFLA_IFNAME:
			link.Name = unix.ByteSliceToString(value)
		case unix.IFLA_MTU:
			link.MTU = int(netlinkio.Uint32(value))
		case unix.IFLA_ADDRESS:
			link.MAC = slices.Clone(value)
		case unix.IFLA_MASTER:
			link.Master = int(netlinkio.Uint32(value))
		case unix.IFLA_LINK:
			lower = int(netlinkio.Uint32(value))
		case unix.IFLA_LINK_NETNSID:
			elsewhere = true
		case unix.IFLA_LINKINFO:
			info = value
		case unix.IFLA_AF_SPEC:
			settings := netlinkio.Find(value, unix.AF_INET, unix.IFLA_INET_CONF)
			link.Promotes = netlinkio.Uint32(settings[min(4*(promoteSecondaries-1), len(settings)):]) != 0
			link.Routes6 = netlinkio.Uint32(netlinkio.Find(value, unix.AF_INET6, unix.IFLA_INET6_CONF)) != 0
		}
	}
	if elsewhere {
		lower = 0
	}
	link.define(info, lower)
	return link, true
}

func (l *Link) define(info []byte, lower int) {
	l.Type = unix.ByteSliceToString(netlinkio.Find(info, unix.IFLA_INFO_KIND))
	data := netlinkio.Find(info, unix.IFLA_INFO_DATA)
	switch l.Type {
	case "veth":
		l.PeerIndex = lower
	case "vlan":
		if id := netlinkio.Find(data, unix.IFLA_VLAN_ID); len(id) == 2 {
			l.Parent, l.ID = lower, int(binary.NativeEndian.Uint16(id))
		}
	case "vxlan":
		l.defineVXLAN(data)
	}
}

func (d *Definition) defineVXLAN(data []byte) {
	for kind, value := range netlinkio.Attributes(data) {
		switch kind {
		case unix.IFLA_VXLAN_ID:
			d.ID = int(netlinkio.Uint32(value))
		case unix.IFLA_VXLAN_LINK:
			d.Parent = int(netlinkio.Uint32(value))
		case unix.IFLA_VXLAN_LOCAL, unix.IFLA_VXLAN_LOCAL6:
			d.Local = addressIn(value)
		case unix.IFLA_VXLAN_GROUP, unix.IFLA_VXLAN_GROUP6:
			d.Remote = addressIn(value)
		case unix.IFLA_VXLAN_PORT:
			d.Port = int(binary.BigEndian.Uint16(value))
		}
	}
}

// AddLink creates a link that is down. Only a veth has a peer.
func AddLink(name, peer string, d Definition) netlinkio.Message {
	body := linkHeader(0, 0, 0).Text(unix.IFLA_IFNAME, name)
	var data netlinkio.Body
	switch d.Type {
	case "veth":
		if peer != "" {
			data = data.Bytes(nl.VETH_INFO_PEER, linkHeader(0, 0, 0).Text(unix.IFLA_IFNAME, peer))
		}
	case "vlan":
		body = body.Uint32(unix.IFLA_LINK, uint32(d.Parent))
		data = data.Bytes(unix.IFLA_VLAN_ID, binary.NativeEndian.AppendUint16(nil, uint16(d.ID)))
	case "vxlan":
		data = d.vxlanData()
	}
	info := netlinkio.Body{}.Text(unix.IFLA_INFO_KIND, d.Type)
	if data != nil {
		info = info.Bytes(unix.IFLA_INFO_DATA, data)
	}
	return netlinkio.Message{Type: unix.RTM_NEWLINK, Flags: Create, Body: body.Bytes(unix.IFLA_LINKINFO, info)}
}

func (d Definition) vxlanData() netlinkio.Body {
	data := netlinkio.Body{}.Uint32(unix.IFLA_VXLAN_ID, uint32(d.ID)).
		Bytes(unix.IFLA_VXLAN_PORT, binary.BigEndian.AppendUint16(nil, uint16(d.Port)))
	if d.Parent != 0 {
		data = data.Uint32(unix.IFLA_VXLAN_LINK, uint32(d.Parent))
	}
	add := func(address netip.Addr, as4, as6 uint16) {
		switch {
		case address.Is4():
			data = data.Bytes(as4, address.AsSlice())
		case address.Is6():
			data = data.Bytes(as6, address.AsSlice())
		}
	}
	add(d.Local, unix.IFLA_VXLAN_LOCAL, unix.IFLA_VXLAN_LOCAL6)
	add(d.Remote, unix.IFLA_VXLAN_GROUP, unix.IFLA_VXLAN_GROUP6)
	return data
}

// DeleteLink removes a virtual link.
func DeleteLink(index int) netlinkio.Message {
	return netlinkio.Message{Type: unix.RTM_DELLINK, Body: linkHeader(index, 0, 0)}
}

func setLink(body []byte) netlinkio.Message {
	return netlinkio.Message{Type: unix.RTM_SETLINK, Body: body}
}

// SetUp switches a link on or off.
func SetUp(index int, up bool) netlinkio.Message {
	return setLink(linkHeader(index, bit(up, unix.IFF_UP), unix.IFF_UP))
}

// SetMTU sets a link's MTU.
func SetMTU(index, mtu int) netlinkio.Message {
	return setLink(linkHeader(index, 0, 0).Uint32(unix.IFLA_MTU, uint32(mtu)))
}

// SetMAC sets a link's hardware address.
func SetMAC(index int, mac net.HardwareAddr) netlinkio.Message {
	return setLink(linkHeader(index, 0, 0).Bytes(unix.IFLA_ADDRESS, mac))
}

// SetMaster makes a link a port of another, or of none if master is 0.
func SetMaster(index, master int) netlinkio.Message {
	return setLink(linkHeader(index, 0, 0).Uint32(unix.IFLA_MASTER, uint32(master)))
}

// SetPromotes sets a link's promote_secondaries, which works where /proc/sys is read-only too.
func SetPromotes(index int, on bool) netlinkio.Message {
	setting := netlinkio.Body{}.Uint32(promoteSecondaries, bit(on, 1))
	family := netlinkio.Body{}.Bytes(unix.AF_INET, netlinkio.Body{}.Bytes(unix.IFLA_INET_CONF, setting))
	return setLink(linkHeader(index, 0, 0).Bytes(unix.IFLA_AF_SPEC, family))
}

// CheckLinkName applies the kernel's rules for the name of a link. It also refuses %, which the kernel would fill in.
func CheckLinkName(name string) error {
	forbidden := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune("/:%", r) }
	if name == "" || len(name) >= unix.IFNAMSIZ || name == "." || name == ".." || strings.ContainsFunc(name, forbidden) {
		return fmt.Errorf("an interface's name has 1 to %d bytes, and no space, slash, colon or percent sign", unix.IFNAMSIZ-1)
	}
	return nil
}
