// Package overview is what a voter knows of its fleet, and a lone node of itself.
package overview

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/observe/insight"
	"tend/internal/observe/relay"
)

// Config is what an Overview needs.
type Config struct {
	Node string
	Self relay.Witness
	// Labels gives those that the cluster has recorded for this node.
	Labels  func() map[string]string
	Roster  fleet.Roster
	Admin   fleet.Admin
	Footing func() *fleet.Footing
	Log     *slog.Logger
	// A member has Store and Relay, and a lone node has Lone.
	Store fleet.Store
	Relay fleet.Relay
	Lone  *Lone
}

// Overview is an insight.Overseer. A member knows of others only during Attend.
type Overview struct {
	config Config
	mirror *mirror
	shelf  shelf
	budget relay.Budget
}

// New makes an overview, and starts nothing.
func New(config Config) *Overview {
	o := &Overview{config: config, mirror: newMirror(), shelf: config.Store}
	if config.Lone != nil {
		o.shelf = folder(config.Lone.Dir)
	}
	return o
}

// Attend mirrors the summaries and keeps the timeline, until ctx ends. It is for a voter.
func (o *Overview) Attend(ctx context.Context) {
	defer o.mirror.reset()
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() { o.mirror.follow(ctx, o.config.Store) })
	select {
	case <-ctx.Done():
	case <-o.mirror.whenLoaded():
		o.record(ctx)
	}
}

// members fails only on a voter that has never had a quorum.
func (o *Overview) members(ctx context.Context) ([]fleet.Member, error) {
	o.config.Roster.Await(ctx)
	members, known := o.config.Roster.Members()
	if !known {
		return nil, errUnknown
	}
	return members, nil
}

var errUnknown = fmt.Errorf("this voter has no quorum, and knows nothing of the fleet yet: %w", context.DeadlineExceeded)

// Reach is as in insight.Overseer.
func (o *Overview) Reach(ctx context.Context, name string) (node insight.Node, environment string, err error) {
	if name == o.config.Node {
		return o.config.Self, deploy.EnvironmentOf(o.config.Labels()), nil
	}
	o.config.Roster.Await(ctx)
	member, found := o.config.Roster.Member(name)
	if found {
		return o.witness(member), deploy.EnvironmentOf(member.Labels), nil
	} else if _, known := o.config.Roster.Members(); !known {
		return nil, "", errUnknown
	}
	return nil, "", fmt.Errorf("%w: no node is named %.253q", deploy.ErrNotFound, name)
}

func (o *Overview) witness(member fleet.Member) relay.Witness {
	switch {
	case member.Name == o.config.Node:
		return o.config.Self
	case !member.Alive:
		return relay.Remote{Name: member.Name}
	}
	return relay.Remote{Relay: o.config.Relay, Name: member.Name, Budget: &o.budget}
}

// Health is as in insight.Overseer.
func (o *Overview) Health(ctx context.Context, viewer insight.Viewer) (insight.Health, error) {
	census, err := o.config.Admin.Members(ctx)
	seen := []fleet.Member{}
	for _, member := range census.Members {
		if viewer.Sees(deploy.EnvironmentOf(member.Labels)) {
			seen = append(seen, member)
		}
	}
	census.Members = seen
	return insight.Health{Node: o.config.Node, Footing: o.config.Footing(), Census: census}, err
}
