package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"tend/internal/api/access"
	"tend/internal/deploy/runs"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
	"tend/resource"
)

// The endpoints of pauses.
const (
	ListPauses  Endpoint[None, PauseList]        = "GET /v1/pauses"
	CreatePause Endpoint[Pausing, pause.Receipt] = "POST /v1/pauses"
	EndPause    Endpoint[PauseRef, None]         = "DELETE /v1/pauses/{pause}"
)

// PauseConfig is what the routes of pauses need.
type PauseConfig struct {
	// Store is nil on a lone node.
	Store fleet.Store
	// InForce gives the pauses that this node keeps to, and PauseHere adds one of its own.
	InForce   func() pause.Set
	PauseHere func(context.Context, pause.Pause) (pause.Receipt, error)
	// Canonical spells a resource's name as its kind does.
	Canonical func(resource.ID) resource.ID
}

// PauseList is the pauses in force.
type PauseList struct {
	Pauses pause.Set `json:"pauses"`
	// Partial, if set, says why they are only those that reach the daemon that answers.
	Partial string `json:"partial,omitempty"`
}

// Pausing asks for a pause.
type Pausing struct{ Body PauseOrder }

// PauseOrder is a target and terms. With the node "-", the daemon that answers keeps the pause itself, and needs no quorum.
type PauseOrder struct {
	pause.Target
	Reason string         `json:"reason,omitempty"`
	For    fleet.Duration `json:"for,omitempty"`
}

// PauseRef names a pause that is to end.
type PauseRef struct {
	Pause  string `path:"pause" doc:"The pause's id."`
	Node   string `query:"node" doc:"The node that keeps it, for a local pause."`
	Reason string `query:"reason" doc:"Why, for the record."`
}

func (s *Server) pauseRoutes() []route {
	return []route{
		{access.View, narrowed, "List the pauses in force", bind(ListPauses, s.listPauses).anywhere()},
		{access.Pause, narrowed, "Have drift reported and not repaired; with no target, in the whole fleet", bind(CreatePause, s.createPause).anywhere()},
		{access.Pause, narrowed, "End a pause", bind(EndPause, s.endPause).anywhere()},
	}
}

func (s *Server) pauseRegister() pause.Register { return pause.Register{Store: s.Pauses.Store} }

func (s *Server) listPauses(ctx context.Context, caller access.Grant, _ None) (PauseList, error) {
	list := PauseList{Pauses: s.Pauses.InForce()}
	if !s.Lone {
		if all, err := s.fleetPauses(ctx, list.Pauses); err != nil {
			list.Partial = err.Error()
		} else {
			list.Pauses = all
		}
	}
	if len(caller.Environments) > 0 {
		list.Pauses = list.Pauses.Where(func(p pause.Pause) bool {
			return p.Node == "" && p.Environment == "" || s.confine(ctx, caller, &p.Target) == nil
		})
		for i, p := range list.Pauses {
			list.Pauses[i].Awaited = only(p.Awaited, func(node string) bool { return s.confine(ctx, caller, &pause.Target{Node: node}) == nil })
		}
	}
	return list, nil
}

// confine refuses a target that reaches outside the caller's scope. It ties a
// node's pause to the node's environment, so that it cannot follow the node out.
func (s *Server) confine(ctx context.Context, caller access.Grant, target *pause.Target) error {
	scoped := len(caller.Environments) > 0
	if target.Node == "" {
		if scoped && target.Environment == "" {
			return outside(caller, "its pauses must name one of those, or a node in one")
		}
		return within(caller, target.Environment)
	}
	_, environment, err := s.Fleet.Reach(ctx, target.Node)
	switch {
	case scoped && (errors.Is(err, deploy.ErrNotFound) || err == nil && !caller.Environments.Has(environment)):
		return outside(caller, "has no such node")
	case err != nil:
		return err
	case cmp.Or(target.Environment, environment) != environment:
		return refuse(Invalid, "%s is in %s, and not in %.64q", target.Node, environment, target.Environment)
	case scoped:
		target.Environment = environment
	}
	return nil
}

func (s *Server) createPause(ctx context.Context, caller access.Grant, in Pausing) (receipt pause.Receipt, err error) {
	target, local := in.Body.Target, in.Body.Node == Self || s.Lone
	if target.Node == Self || s.Lone && target.Node == "" {
		target.Node = s.Node
	}
	if !local {
		err = s.serves(onlyVoters)
	}
	if err == nil && target.Environment != "" {
		err = runs.CheckEnvironment(target.Environment)
	}
	// The node's own operator needs nothing of the cluster.
	if err == nil && (in.Body.Node != Self || target.Environment != "" || len(caller.Environments) > 0) {
		err = s.confine(ctx, caller, &target)
	}
	if err != nil {
		return receipt, err
	}
	target.Resource = s.Pauses.Canonical(target.Resource)
	p, err := pause.New(target, caller.Who(), in.Body.Reason, max(time.Duration(in.Body.For), 0))
	if err != nil {
		return receipt, refuse(Invalid, "%v", err)
	}
	if local {
		p.Local = true
		return s.Pauses.PauseHere(ctx, p)
	}
	return s.pauseFleet(ctx, caller, p)
}

func (s *Server) endPause(ctx context.Context, caller access.Grant, in PauseRef) (None, error) {
	here, isHere := s.Pauses.InForce().Find(in.Pause)
	if in.Node == "" && (s.Lone || isHere && here.Local) {
		in.Node = Self
	}
	if in.Node != "" {
		node, err := s.node(ctx, caller, in.Node)
		if err == nil {
			err = node.Resume(ctx, in.Pause, caller.Who(), in.Reason)
		}
		if errors.Is(err, deploy.ErrNotFound) && in.Node == Self && isHere && !s.Lone {
			return None{}, refuse(Conflict, "that is the cluster's pause, and %s is in contact; resume it through a voter", s.Node)
		}
		// A pause of the cluster's may name a node too.
		if !errors.Is(err, deploy.ErrNotFound) || s.Lone {
			return None{}, err
		}
	}
	if err := s.serves(onlyVoters); err != nil {
		return None{}, err
	}
	return None{}, s.resumeFleet(ctx, caller, in)
}
