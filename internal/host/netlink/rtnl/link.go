package rtnl

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"tend/internal/base/panics"
	"tend/internal/host/netlink/nlconn"
)

// ErrNoLink matches the error for a link that does not exist.
var ErrNoLink = errors.New("does not exist")

// promoteSecondaries is IPV4_DEVCONF_PROMOTE_SECONDARIES.
const promoteSecondaries = 20

// Link is a network interface.
type Link struct {
	Index int
	Name  string
	// AltNames are the other names that it answers to.
	AltNames []string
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

func linkHeader(index int) []byte {
	header := nl.IfInfomsg{IfInfomsg: unix.IfInfomsg{Index: int32(index)}}
	return header.Serialize()
}

// Links reads all the links.
func Links(conn *nlconn.Conn) ([]Link, error) {
	links, err := dump(conn, nlconn.Request(unix.RTM_GETLINK, unix.NLM_F_DUMP, linkHeader(0)), func(found []Link, m nlconn.Message) []Link {
		if link, ok := ParseLink(m); ok {
			return append(found, link)
		}
		return found
	})
	if err != nil {
		return nil, fmt.Errorf("read the interfaces: %w", err)
	}
	return links, nil
}

// LinkNamed reads a link, by its name or one of its alternative names.
func LinkNamed(conn *nlconn.Conn, name string) (Link, error) {
	return getLink(conn, name, nlconn.Request(unix.RTM_GETLINK, 0, linkHeader(0), nlconn.Text(unix.IFLA_IFNAME, name)))
}

// LinkAt reads a link by its index.
func LinkAt(conn *nlconn.Conn, index int) (Link, error) {
	return getLink(conn, fmt.Sprint("number ", index), nlconn.Request(unix.RTM_GETLINK, 0, linkHeader(index)))
}

func getLink(conn *nlconn.Conn, name string, request nlconn.Message) (link Link, err error) {
	understood := false
	err = conn.Ask(request, func(m nlconn.Message) { link, understood = ParseLink(m) })
	switch {
	case errors.Is(err, unix.ENODEV):
		return link, fmt.Errorf("interface %s %w", name, ErrNoLink)
	case err != nil:
		return link, fmt.Errorf("read interface %s: %w", name, err)
	case !understood:
		return link, fmt.Errorf("read interface %s: the kernel's answer is malformed", name)
	}
	return link, nil
}

// ParseLink reads a link message. It refuses those in which a bridge speaks of its ports.
func ParseLink(m nlconn.Message) (Link, bool) {
	if len(m.Data) < unix.SizeofIfInfomsg || m.Data[0] != unix.AF_UNSPEC {
		return Link{}, false
	}
	var parsed netlink.Link
	var err error
	// The library reads past the end of an attribute that is shorter than it expects.
	if panics.Catch("netlink", func() { parsed, err = netlink.LinkDeserialize(nil, m.Data) }) != nil || err != nil {
		return Link{}, false
	}
	attrs := parsed.Attrs()
	link := Link{
		Index: attrs.Index, Name: attrs.Name, AltNames: attrs.AltNames, Flags: attrs.RawFlags, MTU: attrs.MTU,
		MAC: slices.Clone(attrs.HardwareAddr), Master: attrs.MasterIndex, Ethernet: attrs.EncapType == "ether",
	}
	link.define(parsed)
	// The library passes over the settings for each address family.
	families := nlconn.Find(m.Data[unix.SizeofIfInfomsg:], unix.IFLA_AF_SPEC)
	settings := nlconn.Find(families, unix.AF_INET, unix.IFLA_INET_CONF)
	link.Promotes = nlconn.Uint32(settings[min(4*(promoteSecondaries-1), len(settings)):]) != 0
	link.Routes6 = nlconn.Uint32(nlconn.Find(families, unix.AF_INET6, unix.IFLA_INET6_CONF)) != 0
	return link, true
}

func (l *Link) define(parsed netlink.Link) {
	lower := parsed.Attrs().ParentIndex
	if elsewhere := parsed.Attrs().NetNsID >= 0; elsewhere {
		lower = 0
	}
	l.Type = parsed.Type()
	switch parsed := parsed.(type) {
	case *netlink.Device:
		l.Type = ""
	case *netlink.Veth:
		l.PeerIndex = lower
	case *netlink.Vlan:
		l.Parent, l.ID = lower, parsed.VlanId
	case *netlink.Vxlan:
		l.Parent, l.ID, l.Port = parsed.VtepDevIndex, parsed.VxlanId, parsed.Port
		l.Local, l.Remote = addressIn(parsed.SrcAddr), addressIn(parsed.Group)
	}
}

// AddLink creates a link that is down. Only a veth has a peer.
func AddLink(name, peer string, d Definition) nlconn.Message {
	attributes := []nlconn.Attribute{nlconn.Text(unix.IFLA_IFNAME, name)}
	var data []byte
	switch d.Type {
	case "veth":
		if peer != "" {
			data = nlconn.Encode(nlconn.Bytes(nl.VETH_INFO_PEER, slices.Concat(linkHeader(0), nlconn.Encode(nlconn.Text(unix.IFLA_IFNAME, peer)))))
		}
	case "vlan":
		attributes = append(attributes, nlconn.Number(unix.IFLA_LINK, uint32(d.Parent)))
		data = nlconn.Encode(nlconn.Bytes(unix.IFLA_VLAN_ID, nl.Uint16Attr(uint16(d.ID))))
	case "vxlan":
		data = d.vxlanData()
	}
	info := []nlconn.Attribute{nlconn.Text(unix.IFLA_INFO_KIND, d.Type)}
	if data != nil {
		info = append(info, nlconn.Bytes(unix.IFLA_INFO_DATA, data))
	}
	return nlconn.Request(unix.RTM_NEWLINK, Create, linkHeader(0), append(attributes, nlconn.Bytes(unix.IFLA_LINKINFO, nlconn.Encode(info...)))...)
}

func (d Definition) vxlanData() []byte {
	data := []nlconn.Attribute{nlconn.Number(unix.IFLA_VXLAN_ID, uint32(d.ID)), nlconn.Bytes(unix.IFLA_VXLAN_PORT, nl.BEUint16Attr(uint16(d.Port)))}
	if d.Parent != 0 {
		data = append(data, nlconn.Number(unix.IFLA_VXLAN_LINK, uint32(d.Parent)))
	}
	add := func(address netip.Addr, as4, as6 uint16) {
		switch {
		case address.Is4():
			data = append(data, nlconn.Bytes(as4, address.AsSlice()))
		case address.Is6():
			data = append(data, nlconn.Bytes(as6, address.AsSlice()))
		}
	}
	add(d.Local, unix.IFLA_VXLAN_LOCAL, unix.IFLA_VXLAN_LOCAL6)
	add(d.Remote, unix.IFLA_VXLAN_GROUP, unix.IFLA_VXLAN_GROUP6)
	return nlconn.Encode(data...)
}

// DeleteLink removes a virtual link.
func DeleteLink(index int) nlconn.Message {
	return nlconn.Request(unix.RTM_DELLINK, 0, linkHeader(index))
}

func setLink(index int, setting nlconn.Attribute) nlconn.Message {
	return nlconn.Request(unix.RTM_SETLINK, 0, linkHeader(index), setting)
}

// SetUp switches a link on or off.
func SetUp(index int, up bool) nlconn.Message {
	header := nl.IfInfomsg{IfInfomsg: unix.IfInfomsg{Index: int32(index), Flags: bit(up, unix.IFF_UP), Change: unix.IFF_UP}}
	return nlconn.Request(unix.RTM_SETLINK, 0, header.Serialize())
}

// SetMTU sets a link's MTU.
func SetMTU(index, mtu int) nlconn.Message {
	return setLink(index, nlconn.Number(unix.IFLA_MTU, uint32(mtu)))
}

// SetMAC sets a link's hardware address.
func SetMAC(index int, mac net.HardwareAddr) nlconn.Message {
	return setLink(index, nlconn.Bytes(unix.IFLA_ADDRESS, mac))
}

// SetMaster makes a link a port of another, or of none if master is 0.
func SetMaster(index, master int) nlconn.Message {
	return setLink(index, nlconn.Number(unix.IFLA_MASTER, uint32(master)))
}

// SetPromotes sets a link's promote_secondaries, which works where /proc/sys is read-only too.
func SetPromotes(index int, on bool) nlconn.Message {
	setting := nlconn.Number(promoteSecondaries, bit(on, 1))
	for _, outer := range [...]uint16{unix.IFLA_INET_CONF, unix.AF_INET, unix.IFLA_AF_SPEC} {
		setting = nlconn.Bytes(outer, nlconn.Encode(setting))
	}
	return setLink(index, setting)
}

// CheckLinkName applies the kernel's rules for the name of a link. It also refuses %, which the kernel would fill in.
func CheckLinkName(name string) error {
	forbidden := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune("/:%", r) }
	if name == "" || len(name) >= unix.IFNAMSIZ || name == "." || name == ".." || strings.ContainsFunc(name, forbidden) {
		return fmt.Errorf("an interface's name has 1 to %d bytes, and no space, slash, colon or percent sign", unix.IFNAMSIZ-1)
	}
	return nil
}
