package network

import (
	"context"
	"errors"
	"net/netip"

	"tend/internal/host/netlink/rtnl"
	"tend/internal/resources/network/internal/prior"
	"tend/resource"
)

// priorAddress says whether a link had an address.
type priorAddress struct {
	Interface string       `json:"interface"`
	CIDR      netip.Prefix `json:"cidr"`
	Present   bool         `json:"present"`
}

func (s *addressSpec) Capture(_ context.Context, env *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	covers := func(was priorAddress) bool {
		return was.Interface == s.Interface && identity(was.CIDR) == identity(s.cidr())
	}
	return prior.Extend(earlier, covers, func() (priorAddress, error) {
		was := priorAddress{Interface: s.Interface, CIDR: s.cidr()}
		step, err := s.look(env)
		if errors.Is(err, rtnl.ErrNoLink) {
			return was, nil
		}
		// One that an earlier daemon left floating was on its way out.
		if step.have != nil && !step.have.Floating {
			was.CIDR, was.Present = step.have.CIDR, true
		}
		return was, err
	})
}

func (s *addressSpec) Undo(ctx context.Context, env *resource.Env, record resource.Prior) (resource.Plan, error) {
	// What was there before depends on no seat.
	lasting := *env
	lasting.Internal.Tenure = nil
	return prior.Restore(record, func(was priorAddress) (resource.Plan, error) {
		former := *s
		if former.CIDR, former.Interface = was.CIDR.String(), was.Interface; !was.Present {
			former.State = absent
		}
		plan, err := former.Check(ctx, &lasting)
		if errors.Is(err, rtnl.ErrNoLink) {
			return resource.Plan{}, nil
		}
		return plan, err
	})
}
