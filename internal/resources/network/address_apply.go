package network

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/routine"
	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

const (
	// dadPatience is far above the second or two that detection takes by default.
	dadPatience = 30 * time.Second
	dadInterval = 20 * time.Millisecond
)

// addressStep is one look at an address, and what to do about it.
type addressStep struct {
	spec *addressSpec
	env  *resource.Env
	link rtnl.Link
	want rtnl.Address
	// have is nil if the link lacks the address.
	have *rtnl.Address
}

func (a *addressStep) plan() resource.Plan {
	plan := planOf(a.changes(), func(ctx context.Context) error { return a.ApplyAll(ctx, []resource.Step{a})[0] })
	plan.Step = a
	return plan
}

// ApplyAll adds all the addresses before it waits for any, so that their detections overlap.
func (*addressStep) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	errs := make([]error, len(steps))
	for i, step := range steps {
		errs[i] = step.(*addressStep).apply()
	}
	deadline := time.Now().Add(dadPatience)
	for i, step := range steps {
		if a := step.(*addressStep); errs[i] == nil && a.takes() {
			errs[i] = a.settle(ctx, deadline)
		}
	}
	return errs
}

// takes reports whether the address is added anew, rather than removed or given another lifetime.
func (a *addressStep) takes() bool {
	return a.spec.State == present && (a.have == nil || a.have.CIDR != a.want.CIDR || a.have.Has(unix.IFA_F_DADFAILED))
}

func (a *addressStep) apply() error {
	if a.spec.State == absent {
		return a.remove()
	}
	kernel, want := a.spec.kernel, a.want
	if a.spec.tenure != nil {
		if want.Lifetime = a.spec.allowance().grant(); want.Lifetime == 0 {
			return resource.Untouched(errors.New("this node no longer leads"))
		}
	}
	var requests []nlconn.Message
	if want.Floating && want.CIDR.Addr().Is4() && !want.CIDR.IsSingleIP() && !a.link.Promotes {
		// Otherwise it could take the subnet's other addresses with it when it runs out.
		requests = append(requests, rtnl.SetPromotes(a.link.Index, true))
	}
	switch {
	case !a.takes():
		want = renewed(*a.have, want.Lifetime)
	case a.have != nil:
		requests = append(requests, rtnl.DeleteAddress(*a.have))
	}
	errs := kernel.ChangeAll(append(requests, rtnl.PutAddress(want))...)
	err := errs[len(requests)]
	if err != nil {
		return refused(a.explain(err), "add %s to %s", want.CIDR, a.spec.Interface)
	}
	a.spec.leases.hold(a)
	return nil
}

// explain words the refusals for which the kernel gives no reason.
func (a *addressStep) explain(err error) error {
	const leastMTU6 = 1280
	switch ipv6 := a.want.CIDR.Addr().Is6(); {
	case ipv6 && a.link.MTU < leastMTU6 && !isAny(err, unix.EPERM):
		return resource.Missing(fmt.Errorf("IPv6 needs an MTU of at least %d, and that interface has %d", leastMTU6, a.link.MTU))
	case ipv6 && isAny(err, unix.EACCES):
		return errors.New("IPv6 is disabled on that interface")
	}
	return err
}

// renewed gives an address another lifetime, and keeps the rest.
func renewed(address rtnl.Address, lifetime time.Duration) rtnl.Address {
	address.Lifetime, address.Floating = lifetime, lifetime > 0
	return address
}

// remove spares the other addresses of an IPv4 subnet, which by default go with its first.
func (a *addressStep) remove() error {
	kernel := a.spec.kernel
	addresses, err := kernel.Addresses(a.link.Index)
	if err != nil {
		return resource.Untouched(err)
	}
	follows := func(other rtnl.Address) bool {
		return other.CIDR.Addr().Is4() && other.Has(unix.IFA_F_SECONDARY) && other.CIDR.Masked() == a.have.CIDR.Masked()
	}
	requests := []nlconn.Message{rtnl.DeleteAddress(*a.have)}
	if !a.link.Promotes && slices.ContainsFunc(addresses, follows) {
		if err := kernel.Change(rtnl.SetPromotes(a.link.Index, true)); err != nil {
			return refused(err, "remove %s from %s, and keep the subnet's other addresses", a.have.CIDR, a.spec.Interface)
		}
		requests = append(requests, rtnl.SetPromotes(a.link.Index, false))
	}
	if err := kernel.ChangeAll(requests...)[0]; !isAny(err, unix.EADDRNOTAVAIL, unix.ENODEV) {
		return refused(err, "remove %s from %s", a.have.CIDR, a.spec.Interface)
	}
	return nil
}

// settle waits until a new address can be used, and announces it. Without a carrier neither can happen yet.
func (a *addressStep) settle(ctx context.Context, deadline time.Time) error {
	for a.link.Carrier() && a.want.CIDR.Addr().Is6() {
		usable, err := a.usable()
		switch {
		case err != nil:
			return err
		case usable:
			a.announce()
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("duplicate address detection for %s has not ended after %s", a.want.CIDR, dadPatience)
		}
		pause := dadInterval
		if a.want.Has(unix.IFA_F_NODAD) {
			// Even then the kernel clears the address for use a moment later.
			pause = 100 * time.Microsecond
		}
		if !routine.Sleep(ctx, pause) {
			return ctx.Err()
		}
		if a.link, err = a.spec.kernel.Link(a.spec.Interface); err != nil {
			return lacking(err)
		}
	}
	a.announce()
	return nil
}

func (a *addressStep) usable() (bool, error) {
	have, err := find(a.spec.kernel, a.link.Index, a.want.CIDR)
	switch {
	case err != nil:
		return false, err
	case have != nil && !have.Has(unix.IFA_F_DADFAILED):
		return !have.Has(unix.IFA_F_TENTATIVE), nil
	case have != nil || a.want.Floating && a.spec.detectsDuplicates():
		// The kernel keeps a duplicate only if it is permanent.
		return false, fmt.Errorf("%s is in use by another host on %s: duplicate address detection failed", a.want.CIDR.Addr(), a.spec.Interface)
	}
	return false, fmt.Errorf("%s was removed again at once", a.want.CIDR)
}

func (a *addressStep) announce() {
	switch {
	case !a.spec.Announce:
	case a.link.Carrier():
		a.spec.announcer.announce(a.env.Log, a.link, a.want.CIDR.Addr())
	default:
		a.spec.announcer.owed.Store(a.env.ID, struct{}{})
	}
}
