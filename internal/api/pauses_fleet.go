package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tend/internal/api/access"
	"tend/internal/base/routine"
	"tend/internal/model/deploy"
	"tend/internal/model/pause"
)

const (
	// uptakePatience is how long an answer waits for the nodes that are alive to take a pause, or to lift one.
	uptakePatience = 5 * time.Second
	// listingPatience is how long a list of pauses waits for a quorum.
	listingPatience = 3 * time.Second
)

// uptake is how far the nodes have come with the cluster's pauses.
type uptake struct {
	nodes      []deploy.Node
	statements map[string]pause.Statement
}

func (s *Server) readUptake(ctx context.Context) (u uptake, err error) {
	if u.nodes, err = s.Runs.Nodes(ctx); err == nil {
		u.statements, err = s.pauseRegister().Statements(ctx)
	}
	return u, err
}

// lagging lists the nodes that p reaches, and that have not taken it, or with ended have not lifted it.
func (u uptake) lagging(p pause.Pause, ended bool) (names []string, anyAlive bool) {
	for _, node := range u.nodes {
		if _, taken := u.statements[node.Name].Taken[p.ID]; taken == ended && p.Reaches(node.Name, node.Environment) {
			names, anyAlive = append(names, node.Name), anyAlive || node.Alive
		}
	}
	return names, anyAlive
}

// awaitUptake gives the last that it could read.
func (s *Server) awaitUptake(ctx context.Context, p pause.Pause, ended bool) (last uptake, known bool) {
	ctx, cancel := context.WithTimeout(ctx, uptakePatience)
	defer cancel()
	for interval := 10 * time.Millisecond; ; interval = min(2*interval, time.Second/2) {
		if !routine.Sleep(ctx, interval) {
			return last, known
		}
		if u, err := s.readUptake(ctx); err == nil {
			last, known = u, true
			if _, anyAlive := u.lagging(p, ended); !anyAlive {
				return last, known
			}
		}
	}
}

// fleetPauses lists the cluster's, and each node's own. This node's are taken from here, which is never behind.
func (s *Server) fleetPauses(ctx context.Context, here pause.Set) (pause.Set, error) {
	if s.serves(onlyVoters) != nil {
		return nil, errors.New(s.Node + " is not a voter")
	}
	ctx, cancel := context.WithTimeout(ctx, listingPatience)
	defer cancel()
	all, err := s.pauseRegister().InForce(ctx)
	var u uptake
	if err == nil {
		u, err = s.readUptake(ctx)
	}
	if err != nil {
		return nil, errors.New(s.Node + " is out of contact with a quorum")
	}
	for i, p := range all {
		all[i].Awaited, _ = u.lagging(p, false)
	}
	for node, statement := range u.statements {
		if node != s.Node {
			all = append(all, statement.Own...)
		}
	}
	return pause.Join(all, here.Where(func(p pause.Pause) bool { return p.Local })), nil
}

func (s *Server) pauseFleet(ctx context.Context, caller access.Grant, p pause.Pause) (pause.Receipt, error) {
	receipt := pause.Receipt{Pause: p}
	if p.Environment != "" && p.Node == "" {
		// Any other error is the lack of a quorum, which the next step explains.
		if err := s.needEnvironments(ctx, caller, p.Environment); CodeOf(err) == NotFound {
			return receipt, err
		}
	}
	if err := s.pauseRegister().Add(ctx, p); errors.Is(err, pause.ErrTooMany) {
		return receipt, refuse(Conflict, "%v", err)
	} else if err != nil {
		return receipt, fmt.Errorf("the cluster does not answer (tend pause on a node itself needs no quorum): %w", err)
	}
	if err := s.record(ctx, caller, deploy.Decision{Action: "pause", Subject: p.Subject(), Environment: p.Environment, Reason: p.Reason}); err != nil {
		receipt.Warning = err.Error()
	}
	u, known := s.awaitUptake(ctx, p, false)
	receipt.Awaited, _ = u.lagging(p, false)
	for _, node := range u.nodes {
		effect := u.statements[node.Name].Taken[p.ID]
		receipt.Resources += max(effect.Resources, 0)
		for _, name := range effect.Finishing {
			receipt.Finishing = append(receipt.Finishing, name+" on "+node.Name)
		}
	}
	switch reached := slices.ContainsFunc(u.nodes, func(node deploy.Node) bool { return p.Reaches(node.Name, node.Environment) }); {
	case !known:
		receipt.Warning = "it is stored, but which nodes have taken it is not known"
	case !reached:
		receipt.Warning = "it reaches no node yet"
	case receipt.Resources == 0 && len(receipt.Awaited) == 0 && !p.IsWhole():
		receipt.Warning = "it covers no resource; is the name spelt right?"
	}
	return receipt, nil
}

func (s *Server) resumeFleet(ctx context.Context, caller access.Grant, in PauseRef) error {
	all, err := s.pauseRegister().InForce(ctx)
	if err != nil {
		return err
	}
	p, found := all.Find(in.Pause)
	if !found {
		return refuse(NotFound, "the cluster has no pause %.64q; for one that a node keeps, name the node", in.Pause)
	}
	if target := p.Target; len(caller.Environments) > 0 {
		if err := s.confine(ctx, caller, &target); err != nil {
			return err
		}
	}
	if err := s.pauseRegister().Resume(ctx, p, pause.Resumption{By: caller.Who(), Reason: in.Reason}); err != nil {
		return err
	}
	err = s.record(ctx, caller, deploy.Decision{Action: "resume", Subject: p.Subject(), Environment: p.Environment, Reason: in.Reason})
	s.awaitUptake(ctx, p, true)
	return err
}
