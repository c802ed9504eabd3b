package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"tend/internal/host/netlink/netwatch"
	"tend/internal/host/netlink/nlconn"
	"tend/internal/host/netlink/rtnl"
	"tend/resource"
)

func (s *routeSpec) Check(context.Context, *resource.Env) (resource.Plan, error) {
	want := s.route()
	have, err := s.kernel.Routes(want.RouteKey)
	if err != nil {
		return resource.Plan{}, err
	}
	want.Link, err = s.kernel.Index(s.Interface)
	if s.State == absent {
		return s.planRemoval(want, have, err)
	}
	// IPv4 uses the first of the routes with one key. IPv6 picks among them by other means.
	at := slices.IndexFunc(have, func(r rtnl.Route) bool { return satisfies(r, want) })
	if err == nil && (at == 0 || at > 0 && want.To.Addr().Is6()) {
		return resource.Plan{}, nil
	}
	// Whatever is lacking now will wake the route when it comes, so the link is looked for once more.
	if s.kernel.Await(want.RouteKey); err != nil {
		if want.Link, err = s.kernel.Index(s.Interface); err != nil {
			return resource.Plan{Changes: s.additions()}, lacking(err)
		}
	}
	return s.planPresence(want, have, at)
}

// satisfies compares all that a spec manages. A route that shares its traffic with
// another gateway is not the declared one, nor is one whose hop can change with no event.
func satisfies(have, want rtnl.Route) bool {
	return have.Type == want.Type && have.Via == want.Via && !have.Multipath && !have.Indirect &&
		(want.Link == 0 || have.Link == want.Link) && (!want.Source.IsValid() || have.Source == want.Source) && (have.OnLink || !want.OnLink)
}

func (s *routeSpec) planRemoval(want rtnl.Route, have []rtnl.Route, linkErr error) (resource.Plan, error) {
	if errors.Is(linkErr, rtnl.ErrNoLink) {
		return resource.Plan{}, nil
	}
	step := &routeStep{kernel: s.kernel, route: want, link: s.Interface}
	for _, r := range have {
		if (want.Link == 0 || r.Link == want.Link) && (!want.Via.IsValid() || r.Via == want.Via) &&
			(!want.Source.IsValid() || r.Source == want.Source) && (want.Type == unix.RTN_UNICAST || r.Type == want.Type) {
			step.requests = append(step.requests, rtnl.DeleteRoute(r))
		}
	}
	if linkErr != nil || len(step.requests) == 0 {
		return resource.Plan{}, linkErr
	}
	return step.plan(disappears()), nil
}

// planPresence takes the place of the wanted route among those with its key, or -1.
func (s *routeSpec) planPresence(want rtnl.Route, have []rtnl.Route, at int) (resource.Plan, error) {
	step := &routeStep{kernel: s.kernel, route: want, link: s.Interface}
	switch {
	case len(have) == 0:
		step.requests = []nlconn.Message{rtnl.AddRoute(want, rtnl.Create)}
		return step.plan(s.additions()), nil
	case at > 0:
		step.requests = []nlconn.Message{rtnl.DeleteRoute(have[at]), rtnl.AddRoute(want, rtnl.Prepend)}
		return step.plan([]resource.Change{{Field: "state", From: "shadowed", To: present}}), nil
	}
	step.requests = []nlconn.Message{rtnl.AddRoute(want, rtnl.Replace)}
	link, err := s.kernel.Name(have[0].Link)
	return step.plan(s.differences(have[0], want, link)), err
}

// additions describes a new route by what its name does not say.
func (s *routeSpec) additions() []resource.Change {
	return appears(given("to", s.To, s.Label), given("type", s.Type, "unicast"), given("via", s.Via, ""), given("interface", s.Interface, ""),
		given("source", s.Source, ""), given("metric", strconv.Itoa(s.Metric), "0"), given("table", s.Table, "main"))
}

func (s *routeSpec) differences(have, want rtnl.Route, link string) (changes []resource.Change) {
	differ := func(differs bool, field, from, to string) {
		if differs {
			changes = append(changes, resource.Change{Field: field, From: from, To: to})
		}
	}
	types := routeTypes()
	differ(have.Type != want.Type, "type", types[int(have.Type)%len(types)], s.Type)
	switch {
	case have.Multipath:
		differ(true, "via", "several gateways", s.Via)
	case have.Indirect:
		differ(true, "via", "a nexthop object or an encapsulation", s.Via)
	default:
		differ(have.Via != want.Via, "via", spell(have.Via), s.Via)
	}
	differ(s.Interface != "" && have.Link != want.Link, "interface", link, s.Interface)
	differ(want.Source.IsValid() && have.Source != want.Source, "source", spell(have.Source), s.Source)
	differ(want.OnLink && !have.OnLink, "onlink", strconv.FormatBool(have.OnLink), "true")
	return changes
}

// routeStep is the requests that put one key's routes right.
type routeStep struct {
	kernel   *netwatch.Mirror
	requests []nlconn.Message
	// route and link are for the words of an error.
	route rtnl.Route
	link  string
}

func (r *routeStep) plan(changes []resource.Change) resource.Plan {
	return resource.Plan{Changes: changes, Step: r, Apply: func(ctx context.Context) error {
		return r.ApplyAll(ctx, []resource.Step{r})[0]
	}}
}

// ApplyAll sends the direct routes first, since the gateways of the others may be reached through them.
func (r *routeStep) ApplyAll(_ context.Context, steps []resource.Step) []error {
	requests := make([]nlconn.Message, 0, len(steps))
	starts := make([]int, len(steps))
	for _, hasGateway := range [...]bool{false, true} {
		for i, step := range steps {
			if step := step.(*routeStep); step.route.Via.IsValid() == hasGateway {
				starts[i], requests = len(requests), append(requests, step.requests...)
			}
		}
	}
	answers := r.kernel.ChangeAll(requests...)
	errs := make([]error, len(steps))
	for i, step := range steps {
		step := step.(*routeStep)
		errs[i] = step.judge(answers[starts[i]:][:len(step.requests)])
	}
	return errs
}

func (r *routeStep) judge(answers []error) error {
	for i, err := range answers {
		switch {
		case err == nil:
		case isAny(err, unix.EEXIST, unix.ESRCH):
			// Someone else was quicker. The check that follows sees what they did.
			r.kernel.Doubt(r.route.RouteKey)
		case i > 0:
			return fmt.Errorf("cannot finish changing the route to %s: %w", r.route.To, err)
		case r.requests[i].Header.Type == unix.RTM_DELROUTE:
			return refused(err, "remove the route to %s", r.route.To)
		default:
			return refused(r.explain(err), "add the route to %s", r.route.To)
		}
	}
	return nil
}

// explain marks the refusals that a later link or address can end.
func (r *routeStep) explain(err error) error {
	switch {
	case isAny(err, unix.ENETDOWN):
		return resource.Missing(fmt.Errorf("%s is down", cmp.Or(r.link, "its interface")))
	case isAny(err, unix.ENETUNREACH, unix.EHOSTUNREACH) && r.route.Via.IsValid():
		return resource.Missing(fmt.Errorf("the gateway %s is unreachable: it is in no subnet of %s that is up",
			r.route.Via, cmp.Or(r.link, "an interface")))
	case isAny(err, unix.EINVAL) && r.route.Source.IsValid():
		return resource.Missing(fmt.Errorf("%w: does this host have the source address %s?", err, r.route.Source))
	}
	return err
}
