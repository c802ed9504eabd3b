package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

func (s *interfaceSpec) Check(_ context.Context, env *resource.Env) (resource.Plan, error) {
	link, err := s.kernel.Link(s.Name)
	exists := err == nil
	switch {
	case !exists && !errors.Is(err, rtnl.ErrNoLink):
		return resource.Plan{}, err
	case exists && s.Type != "" && s.Type != link.Type:
		return resource.Plan{}, fmt.Errorf("%s is a %s link, not a %s: tend does not remove it unasked", s.Name, cmp.Or(link.Type, "physical"), s.Type)
	case s.State == absent && !exists:
		return resource.Plan{}, nil
	case s.State == absent:
		return s.planRemoval(link)
	case !exists && s.Type == "" && env.Daemon:
		return resource.Plan{}, fmt.Errorf("waiting: %w, and will be configured when it appears", lacking(err))
	case !exists && s.Type == "":
		return resource.Plan{}, lacking(err)
	}
	return s.planPresence(link)
}

func (s *interfaceSpec) planRemoval(link rtnl.Link) (resource.Plan, error) {
	if link.Type == "" {
		return resource.Plan{}, fmt.Errorf("%s is a physical link, which cannot be removed: set up = false instead", s.Name)
	}
	return planOf(disappears(), func(context.Context) error {
		// The other end of a veth may have gone first.
		if err := s.kernel.Change(rtnl.DeleteLink(link.Index)); !isAny(err, unix.ENODEV) {
			return refused(err, "remove %s", s.Name)
		}
		return nil
	}), nil
}

// planPresence takes the zero link if there is none yet.
func (s *interfaceSpec) planPresence(link rtnl.Link) (resource.Plan, error) {
	parent, parentErr := s.kernel.Index(s.Parent)
	master, masterErr := s.kernel.Index(s.master())
	definition := s.definition(link.Definition, parent)
	changes, err := s.changes(link, definition, master)
	if err = cmp.Or(err, parentErr, masterErr); err != nil {
		return resource.Plan{Changes: changes}, lacking(err)
	}
	// The kernel would make such a vlan, and then refuse to switch it on.
	if link.Index == 0 && s.Type == "vlan" && (s.Up == nil || *s.Up) {
		if lower, err := s.kernel.Link(s.Parent); err == nil && !lower.Up() {
			return resource.Plan{Changes: changes}, parentIsDown(s.Parent)
		}
	}
	return planOf(changes, func(context.Context) error {
		switch {
		case link.Index == 0:
			return s.create(definition, master)
		case definition != link.Definition:
			return s.recreate(link, definition, master)
		}
		return s.configure(link, master)
	}), nil
}

func parentIsDown(name string) error {
	return resource.Missing(fmt.Errorf("its parent %s is down", name))
}

func (s *interfaceSpec) changes(link rtnl.Link, want rtnl.Definition, master int) (changes []resource.Change, err error) {
	differ := func(field, from, to string) {
		if link.Index == 0 {
			from = ""
		}
		if from != to {
			changes = append(changes, resource.Change{Field: field, From: from, To: to})
		}
	}
	nameOf := func(index int) string {
		name, nameErr := s.kernel.Name(index)
		err = cmp.Or(err, nameErr)
		return name
	}
	differ("type", link.Type, want.Type)
	if link.Index == 0 {
		differ("peer", "", s.Peer)
	}
	if s.Parent != "" && (want.Parent == 0 || want.Parent != link.Parent) {
		differ("parent", nameOf(link.Parent), s.Parent)
	}
	differ("id", nonZero(link.ID), nonZero(want.ID))
	differ("local", spell(link.Local), spell(want.Local))
	differ("remote", spell(link.Remote), spell(want.Remote))
	differ("port", nonZero(link.Port), nonZero(want.Port))
	if s.MTU != nil {
		differ("mtu", nonZero(link.MTU), nonZero(*s.MTU))
	}
	if s.MAC != "" {
		differ("mac", link.MAC.String(), s.mac().String())
	}
	if s.Master != nil && (master == 0 || master != link.Master) {
		differ("master", nameOf(link.Master), *s.Master)
	}
	if s.Up != nil {
		differ("up", strconv.FormatBool(link.Up()), strconv.FormatBool(*s.Up))
	}
	if link.Index == 0 {
		changes = appears(changes...)
	}
	return changes, err
}

func nonZero(number int) string {
	if number == 0 {
		return ""
	}
	return strconv.Itoa(number)
}

func spell(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}

func (s *interfaceSpec) mac() net.HardwareAddr {
	mac, _ := net.ParseMAC(s.MAC) // Validate has seen it.
	return mac
}

// create leaves no link behind if its settings are refused.
func (s *interfaceSpec) create(definition rtnl.Definition, master int) error {
	err := s.kernel.Change(rtnl.AddLink(s.Name, s.Peer, definition))
	link, readErr := s.kernel.Link(s.Name)
	switch {
	case isAny(err, unix.EEXIST) && readErr == nil:
		return nil // It has just been made, as by its peer. The next check sees to the rest.
	case isAny(err, unix.EOPNOTSUPP):
		return refused(err, "create %s: this kernel has no %s links (is its module missing?)", s.Name, s.Type)
	case isAny(err, unix.EEXIST) && s.Peer != "":
		return refused(err, "create %s: the name of its peer, %s, is taken", s.Name, s.Peer)
	case err != nil:
		return refused(err, "create %s", s.Name)
	case readErr != nil:
		return readErr
	}
	return s.start(link, master)
}

// start configures a link that has just been created.
func (s *interfaceSpec) start(link rtnl.Link, master int) error {
	fresh := *s
	fresh.Up = cmp.Or(s.Up, new(true))
	// A bridge follows the MTU of its ports until its own has been changed once.
	if s.Type == "bridge" && s.MTU != nil && *s.MTU == link.MTU && s.kernel.Change(rtnl.SetMTU(link.Index, link.MTU-1)) == nil {
		link.MTU--
	}
	if err := fresh.configure(link, master); err != nil {
		return errors.Join(err, s.kernel.Change(rtnl.DeleteLink(link.Index)))
	}
	if link.PeerIndex != 0 && *fresh.Up {
		return s.kernel.Change(rtnl.SetUp(link.PeerIndex, true))
	}
	return nil
}

// recreate is for what the kernel cannot change on a link. The new link takes
// over the settings that the spec leaves alone, and if it is refused the old one is made again.
func (s *interfaceSpec) recreate(old rtnl.Link, definition rtnl.Definition, master int) error {
	former := &interfaceSpec{
		Name: s.Name, Type: s.Type, Up: new(old.Up()), MTU: &old.MTU, MAC: old.MAC.String(), Master: new(string), kernel: s.kernel,
	}
	next := *former
	next.Up, next.MAC, next.MTU = cmp.Or(s.Up, former.Up), cmp.Or(s.MAC, former.MAC), s.MTU
	if s.Master == nil {
		master = old.Master
	}
	if err := s.kernel.Change(rtnl.DeleteLink(old.Index)); err != nil {
		return refused(err, "remove %s to make it anew", s.Name)
	}
	err := next.create(definition, master)
	if err == nil {
		return nil
	}
	// The host has changed, whatever these errors say of themselves.
	return errors.New(errors.Join(err, former.create(old.Definition, old.Master)).Error())
}

// setting is one change to a link, and the way back.
type setting struct {
	field    string
	do, undo nlconn.Message
}

func (s *interfaceSpec) settings(link rtnl.Link, master int) (settings []setting) {
	if s.MTU != nil && *s.MTU != link.MTU {
		settings = append(settings, setting{"mtu", rtnl.SetMTU(link.Index, *s.MTU), rtnl.SetMTU(link.Index, link.MTU)})
	}
	if s.MAC != "" && !slices.Equal(s.mac(), link.MAC) {
		settings = append(settings, setting{"mac", rtnl.SetMAC(link.Index, s.mac()), rtnl.SetMAC(link.Index, link.MAC)})
	}
	if s.Master != nil && master != link.Master {
		settings = append(settings, setting{"master", rtnl.SetMaster(link.Index, master), rtnl.SetMaster(link.Index, link.Master)})
	}
	if s.Up != nil && *s.Up != link.Up() {
		settings = append(settings, setting{"up", rtnl.SetUp(link.Index, *s.Up), rtnl.SetUp(link.Index, link.Up())})
	}
	return settings
}

// configure makes all the settings or none.
func (s *interfaceSpec) configure(link rtnl.Link, master int) error {
	var wayBack []nlconn.Message
	for _, next := range s.settings(link, master) {
		err := s.kernel.Change(next.do)
		if isAny(err, unix.EBUSY) && next.field == "mac" && link.Up() {
			// Some drivers take a new address only while they are down.
			err = errors.Join(s.kernel.ChangeAll(rtnl.SetUp(link.Index, false), next.do, rtnl.SetUp(link.Index, true))...)
		}
		if err == nil {
			wayBack = slices.Insert(wayBack, 0, next.undo)
			continue
		}
		if undoErr := errors.Join(s.kernel.ChangeAll(wayBack...)...); undoErr != nil {
			return fmt.Errorf("cannot set %s on %s: %w; nor take the other settings back: %w", next.field, s.Name, err, undoErr)
		}
		if parent, _ := s.kernel.Name(link.Parent); parent != "" && isAny(err, unix.ENETDOWN) {
			err = parentIsDown(parent)
		}
		return refused(err, "set %s on %s", next.field, s.Name)
	}
	return nil
}
