package network

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/rtnl"
	"tend/internal/resources/network/internal/prior"
	"tend/resource"
)

// priorRoutes is all the routes that had one key.
type priorRoutes struct {
	To     netip.Prefix `json:"to"`
	Table  uint32       `json:"table"`
	Metric uint32       `json:"metric"`
	Hops   []priorHop   `json:"hops"`
}

// priorHop names its link, whose number may change. Its numbers are the kernel's.
type priorHop struct {
	Via       netip.Addr `json:"via,omitzero"`
	Interface string     `json:"interface,omitempty"`
	Source    netip.Addr `json:"source,omitzero"`
	OnLink    bool       `json:"onlink,omitempty"`
	Type      uint8      `json:"type"`
	Protocol  uint8      `json:"protocol"`
	Scope     uint8      `json:"scope"`
	Tuning    []byte     `json:"tuning,omitempty"`
}

func (p priorRoutes) key() rtnl.RouteKey {
	return rtnl.RouteKey{To: p.To, Table: p.Table, Metric: p.Metric}
}

func (s *routeSpec) Capture(_ context.Context, _ *resource.Env, earlier resource.Prior) (resource.Prior, error) {
	key := s.route().RouteKey
	return prior.Extend(earlier, func(was priorRoutes) bool { return was.key() == key }, func() (priorRoutes, error) {
		was := priorRoutes{To: key.To, Table: key.Table, Metric: key.Metric}
		routes, err := s.kernel.Routes(key)
		for _, r := range routes {
			if r.Indirect || r.Multipath && key.To.Addr().Is4() {
				return was, errors.New("the route there has several gateways, a nexthop object or an encapsulation, which tend could not put back")
			}
			link, err := s.kernel.Name(r.Link)
			if err != nil {
				return was, err
			}
			was.Hops = append(was.Hops, priorHop{r.Via, link, r.Source, r.OnLink, r.Type, r.Protocol, r.Scope, []byte(r.Tuning)})
		}
		return was, err
	})
}

func (s *routeSpec) Undo(_ context.Context, _ *resource.Env, record resource.Prior) (resource.Plan, error) {
	return prior.Restore(record, func(was priorRoutes) (resource.Plan, error) {
		have, haveErr := s.kernel.Routes(was.key())
		want, wantErr := s.revive(was)
		if err := errors.Join(haveErr, wantErr); err != nil {
			return resource.Plan{}, err
		}
		return s.planReturn(was.key(), have, want), nil
	})
}

// revive leaves out the routes through links that are gone.
func (s *routeSpec) revive(was priorRoutes) (routes []rtnl.Route, _ error) {
	for _, hop := range was.Hops {
		link, err := s.kernel.Index(hop.Interface)
		if errors.Is(err, rtnl.ErrNoLink) {
			continue
		}
		if err != nil {
			return nil, err
		}
		routes = append(routes, rtnl.Route{
			RouteKey: was.key(), Via: hop.Via, Source: hop.Source, Link: link, OnLink: hop.OnLink,
			Type: hop.Type, Protocol: hop.Protocol, Scope: hop.Scope, Tuning: string(hop.Tuning),
		})
	}
	return routes, nil
}

// planReturn adds before it removes, so that traffic always has a way. Of the
// routes that have come since, it removes only static ones, as tend's are.
func (s *routeSpec) planReturn(key rtnl.RouteKey, have, want []rtnl.Route) resource.Plan {
	step := &routeStep{kernel: s.kernel, route: rtnl.Route{RouteKey: key}}
	var changes []resource.Change
	var removals []rtnl.Route
	for _, r := range have {
		if r.Protocol == unix.RTPROT_STATIC && !slices.ContainsFunc(want, func(old rtnl.Route) bool { return sameHop(r, old) }) {
			removals = append(removals, r)
			changes = append(changes, resource.Change{Field: "route", From: spellRoute(r), To: absent})
		}
	}
	for _, old := range want {
		if slices.ContainsFunc(have, func(r rtnl.Route) bool { return sameHop(r, old) }) {
			continue
		}
		way := uint16(rtnl.Append)
		if len(have) == 1 && len(removals) == 1 {
			way, removals = rtnl.Replace, nil
		}
		step.requests = append(step.requests, rtnl.AddRoute(old, way))
		changes = append(changes, resource.Change{Field: "route", From: absent, To: spellRoute(old)})
	}
	for _, r := range removals {
		step.requests = append(step.requests, rtnl.DeleteRoute(r))
	}
	return step.plan(changes)
}

func sameHop(a, b rtnl.Route) bool {
	return a.Type == b.Type && a.Via == b.Via && a.Link == b.Link && a.Source == b.Source
}

func spellRoute(r rtnl.Route) string {
	if r.Via.IsValid() {
		return r.To.String() + " via " + r.Via.String()
	}
	return r.To.String()
}
