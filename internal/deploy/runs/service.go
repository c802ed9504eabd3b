// Package runs is the voters' side of deploys: the runs of each environment, and the coordinator that moves them on.
package runs

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// Shelf holds the revisions.
type Shelf interface {
	Has(ctx context.Context, id deploy.RevisionID) (bool, error)
	// Fit gives those that are needed, and as many of the others as leave room.
	Fit(ctx context.Context, needed, wanted []deploy.RevisionID) ([]deploy.RevisionID, error)
	// Prune spares what was stored lately, too.
	Prune(ctx context.Context, keep []deploy.RevisionID) error
}

// Config is what a Service works with.
type Config struct {
	// Node is this voter's name.
	Node   string
	Store  fleet.Store
	Roster fleet.Roster
	Shelf  Shelf
	// Snapshot, if set, saves the cluster's store. It is called before each rollout, and never twice at once.
	Snapshot func(ctx context.Context) error
	// Alongside, if set, runs while this voter coordinates. It must return when ctx ends.
	Alongside func(ctx context.Context)
	// Tell, if set, hears of each decision that this voter has made for a person, or as the coordinator. It must not block.
	Tell func(deploy.Decision)
	Log  *slog.Logger
}

// Service is safe for concurrent use, on any number of voters.
type Service struct {
	node         string
	store        fleet.Store
	roster       fleet.Roster
	shelf        Shelf
	snapshot     func(ctx context.Context) error
	alongside    func(ctx context.Context)
	snapshotting chan struct{}
	tell         func(deploy.Decision)
	log          *slog.Logger
}

var _ deploy.Service = (*Service)(nil)

// New starts nothing. Runs move on while some voter calls Coordinate.
func New(config Config) *Service {
	if config.Tell == nil {
		config.Tell = func(deploy.Decision) {}
	}
	return &Service{
		tell: config.Tell,
		node: config.Node, store: config.Store, roster: config.Roster, shelf: config.Shelf, snapshot: config.Snapshot,
		alongside: config.Alongside, snapshotting: make(chan struct{}, 1), log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
	}
}

// Run gives one that has not been pruned.
func (s *Service) Run(ctx context.Context, id int) (deploy.Run, error) {
	run, err := s.record(ctx, id)
	return run.Run, err
}

// Runs gives all that are kept if limit is not positive.
func (s *Service) Runs(ctx context.Context, name string, limit int) ([]deploy.Run, error) {
	environments, err := list[environment](ctx, s.store, environmentsPrefix)
	if err != nil {
		return nil, err
	}
	var ids []int
	for _, env := range environments {
		if name == "" || env.Name == name {
			ids = append(append(ids, env.Queue...), env.Ended...)
		}
	}
	if slices.Sort(ids); limit > 0 {
		ids = last(ids, limit)
	}
	runs := []deploy.Run{}
	for _, id := range slices.Backward(ids) {
		if run, err := s.Run(ctx, id); err == nil {
			runs = append(runs, run)
		} else if !errors.Is(err, deploy.ErrNotFound) {
			return nil, err
		}
	}
	return runs, nil
}

func (s *Service) members(ctx context.Context) ([]fleet.Member, error) {
	s.roster.Await(ctx)
	members, known := s.roster.Members()
	if !known {
		return nil, errors.New("the cluster's members are not known yet")
	}
	return members, nil
}

// Nodes is in the order of the names.
func (s *Service) Nodes(ctx context.Context) ([]deploy.Node, error) {
	members, err := s.members(ctx)
	if err != nil {
		return nil, err
	}
	nodes, read := make([]deploy.Node, len(members)), map[string]reports{}
	for i, member := range members {
		name := environmentOf(member)
		if read[name] == nil {
			if read[name], err = s.reports(ctx, name); err != nil {
				return nil, err
			}
		}
		nodes[i] = read[name].node(member)
	}
	return nodes, nil
}

func (r reports) node(member fleet.Member) deploy.Node {
	node := deploy.Node{Member: member, Environment: environmentOf(member)}
	if report, follows := r[member.Name]; follows {
		node.Report = &report
	}
	return node
}

// Environments has those with a node, a run or settings, in the order of the names.
func (s *Service) Environments(ctx context.Context) ([]deploy.Environment, error) {
	stored, err := list[environment](ctx, s.store, environmentsPrefix)
	if err != nil {
		return nil, err
	}
	members, err := s.members(ctx)
	if err != nil {
		return nil, err
	}
	all := map[string]deploy.Environment{}
	for _, member := range members {
		all[environmentOf(member)] = deploy.Environment{Name: environmentOf(member)}
	}
	for _, env := range stored {
		all[env.Name] = env.public()
	}
	return slices.SortedFunc(maps.Values(all), func(a, b deploy.Environment) int { return cmp.Compare(a.Name, b.Name) }), nil
}

func (e *environment) public() deploy.Environment {
	public := deploy.Environment{Name: e.Name, Stable: e.Stable, Settings: e.Settings}
	if len(e.Queue) > 0 {
		public.Active = e.Queue[0]
	}
	return public
}

// Configure replaces an environment's settings. They hold for a run that is under way, too.
func (s *Service) Configure(ctx context.Context, name string, settings deploy.Settings, act deploy.Act) (configured deploy.Environment, err error) {
	if err := cmp.Or(CheckEnvironment(name), checkSettings(settings)); err != nil {
		return configured, err
	}
	err = s.transact(ctx, act, "configure", func(t *transaction) error {
		l, err := s.ledgerWithRoom(ctx, name)
		if err != nil {
			return err
		}
		env := l.env
		env.Settings = settings
		t.about("environment "+name, name)
		t.save(l, env)
		configured = env.public()
		return nil
	})
	return configured, err
}
