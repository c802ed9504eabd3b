package api

import (
	"context"
	"time"

	"tend/internal/api/access"
	"tend/internal/catalog/drawing"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/resource"
)

// Self names the daemon that answers.
const Self = "-"

// The endpoints about one node.
const (
	NodeStatus    Endpoint[StatusQuery, report.Report]       = "GET /v1/nodes/{node}/status"
	NodeGraph     Endpoint[NodeRef, drawing.Graph]           = "GET /v1/nodes/{node}/graph"
	NodeWhy       Endpoint[ResourceRef, insight.Explanation] = "GET /v1/nodes/{node}/why"
	NodeHistory   Endpoint[HistoryQuery, history.Page]       = "GET /v1/nodes/{node}/history"
	StreamHistory Endpoint[HistoryQuery, history.Event]      = "GET /v1/nodes/{node}/history/stream"
	VerifyHistory Endpoint[NodeRef, history.Verification]    = "GET /v1/nodes/{node}/history/verify"
)

// verifyLimit is enough to hash a history of the largest size on a slow disk.
const verifyLimit = 10 * time.Minute

// NodeRef names a node.
type NodeRef struct {
	Node string `path:"node" doc:"A node's name, or - for the daemon that answers."`
}

// StatusQuery asks how a node stands.
type StatusQuery struct {
	NodeRef
	Brief bool `query:"brief" doc:"Leave out the resources that are simply kept, and the changes and sources of the rest."`
}

// ResourceRef names a resource on a node.
type ResourceRef struct {
	NodeRef
	Kind string `query:"kind" doc:"The resource's kind."`
	Name string `query:"name" doc:"The resource's name."`
}

// HistoryQuery selects a node's events.
type HistoryQuery struct {
	NodeRef
	history.Query
}

func (s *Server) insightRoutes() []route {
	return []route{
		{access.View, narrowed, "Get how each of a node's resources stands", bind(NodeStatus, s.nodeStatus).anywhere()},
		{access.View, narrowed, "Get a node's resources and their order", bind(NodeGraph, s.nodeGraph).anywhere()},
		{access.View, narrowed, "Explain a resource", bind(NodeWhy, s.nodeWhy).anywhere()},
		{access.View, narrowed, "List a node's events; only approvers and admins see diffs and errors", bind(NodeHistory, s.nodeHistory).anywhere()},
		{access.View, narrowed, "Follow a node's events, as server-sent events", bindStream(StreamHistory, s.streamHistory).anywhere()},
		{access.View, narrowed, "Check the hash chain of a node's history", bind(VerifyHistory, s.verifyHistory).lasting(verifyLimit).anywhere()},
	}
}

// node gives a node that is in the caller's scope, and that tells only what the caller may see.
func (s *Server) node(ctx context.Context, caller access.Grant, name string) (insight.Node, error) {
	if name == Self {
		name = s.Node
	}
	if name != s.Node {
		if err := s.serves(votersOrAlone); err != nil {
			return nil, err
		}
	}
	node, environment, err := s.Fleet.Reach(ctx, name)
	switch missing := err != nil && classify(err).Code == NotFound; {
	case len(caller.Environments) > 0 && (missing || err == nil && !caller.Environments.Has(environment)):
		return nil, outside(caller, "has no such node")
	case err != nil:
		return nil, err
	}
	if !caller.MayIn(access.SeeEffects, environment) {
		node = veiled{edited{node, veilEvent}}
	}
	if len(caller.Environments) > 0 {
		node = edited{node, keepToNode}
	}
	return node, nil
}

func askNode[Out any](ctx context.Context, s *Server, caller access.Grant, in NodeRef, ask func(insight.Node, context.Context) (Out, error)) (out Out, err error) {
	node, err := s.node(ctx, caller, in.Node)
	if err != nil {
		return out, err
	}
	return ask(node, ctx)
}

func (s *Server) nodeStatus(ctx context.Context, caller access.Grant, in StatusQuery) (report.Report, error) {
	if in.Brief {
		return askNode(ctx, s, caller, in.NodeRef, insight.Node.Brief)
	}
	return askNode(ctx, s, caller, in.NodeRef, insight.Node.Report)
}

func (s *Server) nodeGraph(ctx context.Context, caller access.Grant, in NodeRef) (drawing.Graph, error) {
	return askNode(ctx, s, caller, in, insight.Node.Graph)
}

func (s *Server) verifyHistory(ctx context.Context, caller access.Grant, in NodeRef) (history.Verification, error) {
	return askNode(ctx, s, caller, in, insight.Node.Verify)
}

func (s *Server) nodeWhy(ctx context.Context, caller access.Grant, in ResourceRef) (insight.Explanation, error) {
	if in.Kind == "" || in.Name == "" {
		return insight.Explanation{}, refuse(Invalid, "this route needs the parameters kind and name")
	}
	return askNode(ctx, s, caller, in.NodeRef, func(node insight.Node, ctx context.Context) (insight.Explanation, error) {
		return node.Why(ctx, resource.ID{Kind: in.Kind, Name: in.Name})
	})
}

func (s *Server) nodeHistory(ctx context.Context, caller access.Grant, in HistoryQuery) (history.Page, error) {
	if err := in.Check(); err != nil {
		return history.Page{}, refuse(Invalid, "%v", err)
	}
	return askNode(ctx, s, caller, in.NodeRef, func(node insight.Node, ctx context.Context) (history.Page, error) {
		return node.Events(ctx, in.Query)
	})
}
