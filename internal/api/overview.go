package api

import (
	"context"
	"time"

	"tend/internal/api/access"
	"tend/internal/observe/insight"
)

// The endpoints about the fleet.
const (
	GetFleet    Endpoint[FleetQuery, insight.Fleet]       = "GET /v1/fleet"
	GetTimeline Endpoint[TimelineQuery, insight.Timeline] = "GET /v1/fleet/timeline"
	GetHealth   Endpoint[None, insight.Health]            = "GET /v1/cluster"
)

// inventoryLimit leaves time to ask thousands of nodes for their facts.
const inventoryLimit = 5 * time.Minute

// FleetQuery selects nodes.
type FleetQuery struct {
	Filter
	Where    Repeated `query:"where" doc:"Only nodes that meet each condition, such as os.family=debian or memory>8e9."`
	Facts    []string `query:"facts" doc:"Give these facts with each node."`
	Standing []string `query:"standing" doc:"Only nodes with one of these standings."`
}

// TimelineQuery asks for the fleet's past.
type TimelineQuery struct {
	Filter
	Since time.Time `query:"since" doc:"From this time on, in RFC 3339, up to a week back. Default: a day back."`
}

func (s *Server) overviewRoutes() []route {
	return []route{
		{access.View, narrowed, "Tell how each node stands, and search by facts and labels", bind(GetFleet, s.fleet).lasting(inventoryLimit).alsoAlone()},
		{access.View, narrowed, "Count the nodes by standing, over time", bind(GetTimeline, s.timeline).alsoAlone()},
		{access.View, narrowed, "Tell how the cluster itself stands", bind(GetHealth, s.health).anywhere()},
	}
}

func (f Filter) viewer(caller access.Grant) (insight.Viewer, error) {
	scope, err := f.view(caller)
	return insight.Viewer{Sees: scope.Has, SeesEffects: func(environment string) bool { return caller.MayIn(access.SeeEffects, environment) }}, err
}

func (s *Server) fleet(ctx context.Context, caller access.Grant, in FleetQuery) (insight.Fleet, error) {
	viewer, err := in.viewer(caller)
	if err != nil {
		return insight.Fleet{}, err
	}
	return s.Fleet.Fleet(ctx, viewer, insight.Query{Where: in.Where, Facts: in.Facts, Standings: in.Standing})
}

func (s *Server) timeline(ctx context.Context, caller access.Grant, in TimelineQuery) (insight.Timeline, error) {
	viewer, err := in.viewer(caller)
	if err != nil {
		return insight.Timeline{}, err
	}
	if in.Since.IsZero() {
		in.Since = time.Now().Add(-24 * time.Hour)
	}
	return s.Fleet.Timeline(ctx, viewer, in.Since)
}

func (s *Server) health(ctx context.Context, caller access.Grant, _ None) (insight.Health, error) {
	return s.Fleet.Health(ctx, insight.Viewer{Sees: caller.Environments.Has})
}
