package api

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tend/internal/api/access"
	"tend/internal/deploy/runs"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

func (s *Server) listEnvironments(ctx context.Context, caller access.Grant, _ None) (EnvironmentList, error) {
	all, err := s.Runs.Environments(ctx)
	return EnvironmentList{only(all, func(environment deploy.Environment) bool { return caller.Environments.Has(environment.Name) })}, err
}

func (s *Server) configure(ctx context.Context, caller access.Grant, in Configuration) (deploy.Environment, error) {
	return s.Runs.Configure(ctx, in.Environment, in.Body, deploy.Act{By: caller.Who(), Reason: in.Reason})
}

func (s *Server) listNodes(ctx context.Context, caller access.Grant, in Filter) (NodeList, error) {
	scope, err := in.view(caller)
	if err != nil {
		return NodeList{}, err
	}
	all, err := s.Runs.Nodes(ctx)
	all = veilEach(all, func(node deploy.Node) deploy.Node { return veilNode(caller, node) })
	return NodeList{only(all, func(node deploy.Node) bool { return scope.Has(node.Environment) })}, err
}

func (s *Server) label(ctx context.Context, caller access.Grant, in Labelling) (None, error) {
	if len(in.Body) == 0 {
		return None{}, refuse(Invalid, "the body names no label")
	}
	if environment := in.Body[deploy.EnvironmentLabel]; environment != "" {
		if err := runs.CheckEnvironment(environment); err != nil {
			return None{}, err
		}
	}
	nodes, err := s.Runs.Nodes(ctx)
	if err != nil {
		return None{}, err
	}
	if !slices.ContainsFunc(nodes, func(node deploy.Node) bool { return node.Name == in.Node }) {
		return None{}, refuse(NotFound, "no node is named %q", in.Node)
	}
	if err := s.Relabel(ctx, fleet.Relabelling{Name: in.Node, Labels: in.Body}); err != nil && ctx.Err() == nil {
		return None{}, refuse(Invalid, "%v", err)
	} else if err != nil {
		return None{}, err
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(in.Body)) {
		pairs = append(pairs, key+"="+in.Body[key])
	}
	return None{}, s.record(ctx, caller, deploy.Decision{Action: "label", Subject: "node " + in.Node + ": " + strings.Join(pairs, " "), Reason: in.Reason})
}
