package network

import (
	"cmp"
	"net"
	"slices"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/resources/network/internal/claim"
	"tend/resource"
)

// vxlanPort is the one that IANA assigned. The kernel's default is an older one.
const vxlanPort = 4789

type interfaceSpec struct {
	Name   string  `tend:"name,name" doc:"The link's name."`
	State  string  `tend:"state" enum:"present,absent" doc:"Whether the link exists. Only a virtual link can be removed."`
	Type   string  `tend:"type" enum:"bridge,veth,vxlan,vlan,dummy" doc:"The kind of virtual link to create. Without it, the link is waited for."`
	Up     *bool   `tend:"up" doc:"Whether the link is switched on. A link that tend creates starts switched on unless this is false."`
	MTU    *int    `tend:"mtu" doc:"The size of the largest packet, in bytes."`
	MAC    string  `tend:"mac" doc:"The hardware address, such as 02:00:00:00:00:01."`
	Master *string `tend:"master" doc:"The bridge, bond or VRF that the link is a port of; the empty string for none."`
	Peer   string  `tend:"peer" doc:"For a veth: the name that its other end is created with."`
	Parent string  `tend:"parent" doc:"For a vlan or vxlan: the link that carries it. A vlan needs one."`
	ID     *int    `tend:"id" doc:"For a vlan, its id, from 1 to 4094. For a vxlan, its VNI."`
	Local  string  `tend:"local" doc:"For a vxlan: the source address of its packets."`
	Remote string  `tend:"remote" doc:"For a vxlan: the address of the other end, or a multicast group."`
	Port   *int    `tend:"port" doc:"For a vxlan: the UDP port. A new one uses 4789."`

	kernel *netwatch.Mirror
}

func (s *interfaceSpec) master() string {
	if s.Master == nil {
		return ""
	}
	return *s.Master
}

func outside(number *int, least, most int) bool {
	return number != nil && (*number < least || *number > most)
}

func (s *interfaceSpec) Validate() error {
	var f faults
	f.linkName("", s.Name)
	for _, other := range [...]struct{ field, name string }{{"master", s.master()}, {"peer", s.Peer}, {"parent", s.Parent}} {
		f.linkName(other.field, other.name)
		f.refuse(other.name == s.Name, other.field, "must not be the interface itself")
	}
	f.refuse(outside(s.MTU, 68, 1<<20), "mtu", "must be from 68 to 1048576")
	if s.MAC != "" {
		mac, err := net.ParseMAC(s.MAC)
		f.refuse(err != nil || len(mac) != 6, "mac", "must be six bytes in hexadecimal, such as 02:00:00:00:00:01")
		f.refuse(len(mac) == 6 && (mac[0]&1 != 0 || slices.Max(mac) == 0), "mac", "must not be a multicast address, or all zeros")
	}
	s.validateDefinition(&f)
	return f.err()
}

func (s *interfaceSpec) validateDefinition(f *faults) {
	vlan, vxlan, creates := s.Type == "vlan", s.Type == "vxlan", s.State == present
	f.refuse(s.Peer != "" && s.Type != "veth", "peer", `is only for type = "veth"`)
	f.refuse(s.Parent != "" && !vlan && !vxlan, "parent", `is only for type = "vlan" or "vxlan"`)
	f.refuse(s.ID != nil && !vlan && !vxlan, "id", `is only for type = "vlan" or "vxlan"`)
	f.refuse(s.Local != "" && !vxlan, "local", `is only for type = "vxlan"`)
	f.refuse(s.Remote != "" && !vxlan, "remote", `is only for type = "vxlan"`)
	f.refuse(s.Port != nil && !vxlan, "port", `is only for type = "vxlan"`)

	f.refuse(creates && s.Type == "veth" && s.Peer == "", "peer", "is required for a veth")
	f.refuse(creates && vlan && s.Parent == "", "parent", "is required for a vlan")
	f.refuse(creates && (vlan || vxlan) && s.ID == nil, "id", "is required for a "+s.Type)
	f.refuse(vlan && outside(s.ID, 1, 4094), "id", "must be from 1 to 4094")
	f.refuse(vxlan && outside(s.ID, 0, 1<<24-1), "id", "must be from 0 to 16777215")
	f.refuse(outside(s.Port, 1, 65535), "port", "must be from 1 to 65535")

	local, remote := f.address("local", s.Local), f.address("remote", s.Remote)
	f.refuse(local.IsValid() && remote.IsValid() && local.Is4() != remote.Is4(), "remote", "must be of the same IP version as local")
	f.refuse(remote.IsMulticast() && s.Parent == "", "parent", "is required when remote is a multicast group")
}

// definition lays the spec over a link's definition, which keeps what the spec leaves unset.
func (s *interfaceSpec) definition(d rtnl.Definition, parent int) rtnl.Definition {
	var checked faults
	d.Type, d.Parent = cmp.Or(s.Type, d.Type), cmp.Or(parent, d.Parent)
	d.Local, d.Remote = cmp.Or(checked.address("", s.Local), d.Local), cmp.Or(checked.address("", s.Remote), d.Remote)
	if s.ID != nil {
		d.ID = *s.ID
	}
	if s.Port != nil {
		d.Port = *s.Port
	} else if d.Type == "vxlan" {
		d.Port = cmp.Or(d.Port, vxlanPort)
	}
	return d
}

func (s *interfaceSpec) Watches() []resource.Watch {
	var watches []resource.Watch
	for _, name := range [...]string{s.Name, s.master(), s.Parent} {
		if name != "" {
			watches = append(watches, s.kernel.Watch(netwatch.LinkTopic(name)))
		}
	}
	return watches
}

func (s *interfaceSpec) Relations() resource.Relations {
	r := resource.Relations{
		Owns:   []resource.Claim{claim.Interface(s.Name)},
		Needs:  []resource.Claim{claim.Interface(s.master()), claim.Interface(s.Parent)},
		Absent: s.State == absent,
	}
	// Both ends of a pair may be declared as veths, and then neither waits.
	if s.Type == "" {
		r.Needs = append(r.Needs, claim.Peer(s.Name))
	} else {
		r.Makes = []resource.Claim{claim.Peer(s.Peer)}
	}
	return r
}
