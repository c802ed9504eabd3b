// Package network provides the kinds interface, address, route and firewall.
package network

import (
	"context"
	"slices"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/resources/network/internal/firewall"
	"tend/resource"
)

const (
	present = "present"
	absent  = "absent"
)

// Kinds gives the interface, address, route and firewall kinds.
func Kinds() []resource.Kind { return kindsOn(&netwatch.Mirror{}) }

func kindsOn(kernel *netwatch.Mirror) []resource.Kind {
	announcer := &announcer{}
	leases := &leases{kernel: kernel, announcer: announcer}
	return []resource.Kind{
		{
			Name: "interface", Doc: interfaceDoc, Example: interfaceExample,
			New: func() resource.Spec { return &interfaceSpec{State: present, kernel: kernel} },
		},
		{
			Name: "address", Doc: addressDoc, Example: addressExample,
			New: func() resource.Spec {
				return &addressSpec{State: present, Announce: true, kernel: kernel, leases: leases, announcer: announcer}
			},
		},
		{
			Name: "route", Doc: routeDoc, Example: routeExample,
			New: func() resource.Spec {
				return &routeSpec{State: present, Table: "main", Type: "unicast", kernel: kernel}
			},
		},
		firewall.Kind(),
	}
}

// Feed keeps the mirror current, which addresses and routes share.
func (s *interfaceSpec) Feed() resource.Feed { return netwatch.Routing{Mirror: s.kernel} }

// planOf gives a plan that calls apply if there are changes.
func planOf(changes []resource.Change, apply func(context.Context) error) resource.Plan {
	if len(changes) == 0 {
		return resource.Plan{}
	}
	return resource.Plan{Changes: changes, Apply: apply}
}

// appears describes something new, and leaves out the details that have no value.
func appears(details ...resource.Change) []resource.Change {
	details = slices.DeleteFunc(details, func(c resource.Change) bool { return c.To == "" })
	return slices.Concat([]resource.Change{{Field: "state", From: absent, To: present}}, details)
}

// given is a detail of something new. It has no value if that goes without saying.
func given(field, value, implied string) resource.Change {
	if value == implied {
		value = ""
	}
	return resource.Change{Field: field, To: value}
}

func disappears() []resource.Change {
	return []resource.Change{{Field: "state", From: present, To: absent}}
}
