package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/rtnl"
	"tend/internal/resources/network/internal/claim"
	"tend/resource"
)

const (
	shortestLifetime = 2 * time.Second
	longestLifetime  = 24 * time.Hour
	// addressBatch keeps addresses that wait for duplicate detection from holding up all that come after them.
	addressBatch = 256
)

type addressSpec struct {
	Label     string         `tend:"label,name" doc:"Any name, and the default for cidr."`
	CIDR      string         `tend:"cidr" doc:"The address with its prefix length, such as 192.0.2.10/24 or 2001:db8::10/64."`
	Interface string         `tend:"interface,required" doc:"The link that has the address."`
	State     string         `tend:"state" enum:"present,absent" doc:"Whether the link has the address."`
	Lifetime  *time.Duration `tend:"lifetime" doc:"Make the address floating: the kernel removes it this long after the daemon last renewed it. Whole seconds, from 2s to 24h. With while, the seat gives a lifetime, and this can only shorten it."`
	Announce  bool           `tend:"announce" doc:"On taking the address, tell the neighbours with a gratuitous ARP or an unsolicited neighbour advertisement."`
	DAD       *bool          `tend:"dad" doc:"For IPv6: on adding the address, wait until duplicate address detection has passed. True unless the address floats."`

	kernel    *netwatch.Mirror
	leases    *leases
	announcer *announcer
	// tenure is set for an address with `while`, once it is looked at.
	tenure func() time.Duration
}

func (s *addressSpec) parse() (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(cmp.Or(s.CIDR, s.Label))
	switch ip := cidr.Addr(); {
	case err != nil || ip.Is4In6():
		return netip.Prefix{}, labelFault("cidr", s.CIDR, "must be an address with a prefix length, such as 192.0.2.10/24 or 2001:db8::10/64")
	case ip.IsUnspecified() || ip.IsMulticast():
		return netip.Prefix{}, labelFault("cidr", s.CIDR, "must be a unicast address")
	}
	return cidr, nil
}

// cidr is the zero value while only a label is known.
func (s *addressSpec) cidr() netip.Prefix {
	cidr, _ := s.parse()
	return cidr
}

func (s *addressSpec) lifetime() time.Duration {
	if s.Lifetime == nil {
		return 0
	}
	return *s.Lifetime
}

func (s *addressSpec) floats() bool { return s.Lifetime != nil || s.tenure != nil }

func (s *addressSpec) detectsDuplicates() bool {
	if s.DAD != nil {
		return *s.DAD
	}
	return s.cidr().Addr().Is6() && !s.floats()
}

func (s *addressSpec) Validate() error {
	cidr, err := s.parse()
	f := faults{err}
	f.linkName("interface", s.Interface)
	f.refuse(s.Interface == "", "interface", "must not be empty")
	f.refuse(s.DAD != nil && cidr.Addr().Is4(), "dad", "is only for IPv6 addresses")
	if lifetime := s.lifetime(); s.Lifetime != nil {
		f.refuse(lifetime < shortestLifetime || lifetime > longestLifetime || lifetime%time.Second != 0, "lifetime", "must be whole seconds, from 2s to 24h")
	}
	return f.err()
}

// identity is what the kernel tells a link's addresses apart by. For IPv6 that leaves out the prefix length.
func identity(cidr netip.Prefix) string {
	if cidr.Addr().Is4() {
		return cidr.String()
	}
	return cidr.Addr().String()
}

func (s *addressSpec) Watches() []resource.Watch {
	return []resource.Watch{s.kernel.Watch(netwatch.AddressTopic(s.cidr().Addr())), s.kernel.Watch(netwatch.LinkTopic(s.Interface))}
}

func (s *addressSpec) Relations() resource.Relations {
	cidr := s.cidr()
	if !cidr.IsValid() {
		return resource.Relations{}
	}
	r := resource.Relations{
		Needs:  []resource.Claim{claim.Interface(s.Interface), claim.Peer(s.Interface)},
		Makes:  append(claim.Subnet(cidr), claim.IP(cidr.Addr()), claim.Addressed(s.Interface, cidr.Addr())),
		Absent: s.State == absent,
	}
	if s.Interface != "" {
		r.Owns = []resource.Claim{{Class: "address", Name: identity(cidr) + " on " + s.Interface}}
	}
	return r
}

func (s *addressSpec) Scheduling() resource.Scheduling {
	if s.detectsDuplicates() {
		return resource.Scheduling{Slow: true, Batch: resource.Batch{Key: "address with dad", Limit: addressBatch}}
	}
	return resource.Scheduling{Batch: resource.Batch{Key: "address"}}
}

func (*addressSpec) Lingers() {}

// find gives the link's address that has the identity of cidr, or nil.
func find(kernel *netwatch.Mirror, link int, cidr netip.Prefix) (*rtnl.Address, error) {
	addresses, err := kernel.Addresses(link)
	at := slices.IndexFunc(addresses, func(a rtnl.Address) bool {
		return a.CIDR == cidr || cidr.Addr().Is6() && a.CIDR.Addr() == cidr.Addr()
	})
	if at < 0 {
		return nil, err
	}
	return new(addresses[at]), nil
}

func (s *addressSpec) Check(_ context.Context, env *resource.Env) (resource.Plan, error) {
	s.tenure = env.Internal.Tenure
	step, err := s.look(env)
	if !env.Internal.Preview {
		s.leases.review(step)
	}
	if errors.Is(err, rtnl.ErrNoLink) {
		if s.State == absent {
			return resource.Plan{}, nil
		}
		return resource.Plan{Changes: step.changes()}, lacking(err)
	}
	if err != nil {
		return resource.Plan{}, err
	}
	// When a link comes up, the kernel adds the route to an IPv6 address's subnet only if the address is permanent.
	if step.takes() && step.want.Floating && step.want.CIDR.Addr().Is6() && !step.link.Up() {
		return resource.Plan{Changes: step.changes()}, resource.Missing(fmt.Errorf("%s is down, and a floating IPv6 address waits until it is up", s.Interface))
	}
	s.announcer.catchUp(step)
	return step.plan(), nil
}

func (s *addressSpec) look(env *resource.Env) (step *addressStep, err error) {
	step = &addressStep{spec: s, env: env, want: rtnl.Address{CIDR: s.cidr(), Lifetime: s.lifetime(), Floating: s.floats()}}
	if s.tenure != nil {
		step.want.Lifetime = max(s.allowance().grant(), time.Second)
	}
	switch ip := step.want.CIDR.Addr(); {
	case ip.Is6() && !s.detectsDuplicates():
		step.want.Flags = unix.IFA_F_NODAD
	case ip.Is4() && ip.IsLoopback():
		step.want.Scope = unix.RT_SCOPE_HOST
	}
	if step.link, err = s.kernel.Link(s.Interface); err == nil {
		step.want.Link = step.link.Index
		step.have, err = find(s.kernel, step.link.Index, step.want.CIDR)
	}
	return step, err
}

func (s *addressSpec) Withdraws() bool { return s.State == present }

// Withdraw leaves an address of which only the label is known to run out.
func (s *addressSpec) Withdraw(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	if s.Interface == "" {
		return resource.Plan{}, nil
	}
	gone := *s
	gone.State = absent
	return gone.Check(ctx, env)
}

// Stop ends the renewal of a floating address, which then runs out.
func (s *addressSpec) Stop(_ context.Context, env *resource.Env) error {
	s.leases.release(env.ID)
	s.announcer.owed.Delete(env.ID)
	return nil
}

func (a *addressStep) changes() []resource.Change {
	have, want := a.have, a.want
	switch {
	case a.spec.State == absent && have == nil:
		return nil
	case a.spec.State == absent:
		return disappears()
	case have == nil:
		s := a.spec
		return appears(given("cidr", s.CIDR, s.Label), given("interface", s.Interface, ""), given("lifetime", spellLifetime(want.Lifetime), spellLifetime(0)))
	case have.CIDR != want.CIDR:
		return []resource.Change{{Field: "cidr", From: have.CIDR.String(), To: want.CIDR.String()}}
	case have.Has(unix.IFA_F_DADFAILED):
		return []resource.Change{{Field: "state", From: "duplicate", To: present}}
	case a.lifetimeDiffers():
		return []resource.Change{{Field: "lifetime", From: spellLifetime(have.Lifetime), To: spellLifetime(want.Lifetime)}}
	}
	return nil
}

// lifetimeDiffers leaves alone a lifetime that someone else, such as a DHCP client, looks after.
func (a *addressStep) lifetimeDiffers() bool {
	left, full := a.have.Lifetime, a.want.Lifetime
	if full == 0 {
		return a.have.Floating
	}
	if a.spec.tenure != nil && a.env.Daemon {
		// Its lifetime follows the seat's, and the first renewal sets it right.
		return left == 0 || !a.have.Floating
	}
	// With no daemon to renew the address, each apply does.
	return left == 0 || left > full || !a.env.Daemon && left <= full/2
}

func spellLifetime(lifetime time.Duration) string {
	if lifetime == 0 {
		return "forever"
	}
	return strconv.Itoa(int(lifetime/time.Second)) + "s"
}
