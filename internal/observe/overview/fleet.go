package overview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
)

const (
	mostTerms = 64
	// mostAsked nodes are asked for facts at once, and each gets factsLimit, which is more than a script of facts has.
	mostAsked  = 64
	factsLimit = 45 * time.Second
	// loadLimit is how long a request waits for the mirror of a voter that has just started.
	loadLimit = 10 * time.Second
)

// search is a query that has been read.
type search struct {
	where     []inventory.Condition
	show      []inventory.Name
	standings []string
	// needed has the names in all of it, by origin.
	needed map[inventory.Origin][]string
}

func parse(query insight.Query) (s search, err error) {
	s.standings, s.needed = query.Standings, map[inventory.Origin][]string{}
	if len(query.Where)+len(query.Facts) > mostTerms {
		return s, fmt.Errorf("a query has at most %d conditions and facts", mostTerms)
	}
	for _, standing := range query.Standings {
		if !slices.Contains(insight.Standings(), insight.Standing(standing)) {
			return s, fmt.Errorf("%.64q is none of the standings %v", standing, insight.Standings())
		}
	}
	for _, text := range query.Where {
		condition, err := inventory.ParseCondition(text)
		if err != nil {
			return s, err
		}
		s.where, s.needed[condition.Origin] = append(s.where, condition), append(s.needed[condition.Origin], condition.Text)
	}
	for _, text := range query.Facts {
		name, err := inventory.ParseName(text)
		if err != nil {
			return s, err
		}
		s.show, s.needed[name.Origin] = append(s.show, name), append(s.needed[name.Origin], name.Text)
	}
	return s, nil
}

// admits tests the conditions on facts of one origin.
func (s search) admits(origin inventory.Origin, facts inventory.Facts) bool {
	return !slices.ContainsFunc(s.where, func(c inventory.Condition) bool { return c.Origin == origin && !c.Holds(facts) })
}

// found is a node that has met the conditions so far.
type found struct {
	insight.FleetNode
	member fleet.Member
	err    error
	out    bool
}

// take tests and shows the facts of one origin. Keeping those apart keeps a node from posting its own labels.
func (f *found) take(s search, origin inventory.Origin, read func() inventory.Facts) {
	if f.out || len(s.needed[origin]) == 0 {
		return
	}
	facts := read()
	if f.out = !s.admits(origin, facts); f.Facts == nil {
		f.Facts = map[string]string{}
	}
	maps.Copy(f.Facts, facts.Show(slices.DeleteFunc(slices.Clone(s.show), func(name inventory.Name) bool { return name.Origin != origin })))
}

// Fleet is as in insight.Overseer.
func (o *Overview) Fleet(ctx context.Context, viewer insight.Viewer, query insight.Query) (insight.Fleet, error) {
	s, err := parse(query)
	if err != nil {
		return insight.Fleet{}, fmt.Errorf("%w: %w", deploy.ErrInvalid, err)
	}
	members, all, quorum, err := o.present(ctx)
	if err != nil {
		return insight.Fleet{}, err
	}
	var nodes []found
	for i, member := range members {
		environment := deploy.EnvironmentOf(member.Labels)
		if !viewer.Sees(environment) {
			continue
		}
		f := found{FleetNode: describe(member, &all[i], quorum, viewer.SeesEffects(environment)), member: member}
		f.take(s, inventory.Record, f.recorded)
		if f.take(s, inventory.Store, all[i].readFacts); f.out {
			continue
		} else if len(s.needed[inventory.Node]) > 0 && !viewer.SeesEffects(environment) {
			return insight.Fleet{}, insight.ErrVeiled
		}
		nodes = append(nodes, f)
	}
	if len(s.needed[inventory.Node]) > 0 {
		o.askFacts(ctx, s, nodes)
	}
	return s.collect(nodes, quorum), nil
}

// present gives the members, and what each has posted.
func (o *Overview) present(ctx context.Context) (members []fleet.Member, all []posted, quorum bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	if members, err = o.members(ctx); err != nil {
		return nil, nil, false, err
	}
	if o.config.Lone != nil {
		return members, []posted{o.config.Lone.posted()}, true, nil
	}
	if quorum = o.hasQuorum(); quorum {
		select {
		case <-o.mirror.whenLoaded():
		case <-ctx.Done():
			quorum = false
		}
	}
	return members, o.mirror.of(members, false), quorum, nil
}

func (o *Overview) hasQuorum() bool {
	if o.config.Lone != nil {
		return true
	}
	connected, _ := o.config.Store.Connected()
	return connected
}

func describe(member fleet.Member, p *posted, quorum, seesEffects bool) insight.FleetNode {
	s := p.summary
	node := insight.FleetNode{
		Name: member.Name, Role: member.Role, Environment: deploy.EnvironmentOf(member.Labels), Labels: member.Labels,
		Standing: s.Standing, Since: s.Since, Trouble: s.Trouble,
		Revision: s.Revision, Run: s.Run, Summary: s.Counts, Repairs: s.Repairs, LastRepair: s.LastRepair,
	}
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	switch why := p.staleness(); {
	case !quorum:
		node.Standing, node.Since, node.Trouble = insight.Stale, time.Time{}, "this voter has no quorum"
	case why != "":
		node.Standing, node.Since, node.Trouble = insight.Stale, p.silentSince, why
	case seesEffects && s.Detail != "":
		node.Trouble += ": " + s.Detail
	}
	return node
}

func (f *found) recorded() inventory.Facts {
	facts := inventory.Facts{"name": {f.Name}, "role": {string(f.Role)}, "environment": {f.Environment}, "standing": {string(f.Standing)}}
	if f.Revision != "" {
		facts["revision"] = []string{f.Revision}
	}
	for key, value := range f.Labels {
		facts["labels."+key] = []string{value}
	}
	return facts
}

func (o *Overview) askFacts(ctx context.Context, s search, nodes []found) {
	var asking sync.WaitGroup
	defer asking.Wait()
	places := make(chan struct{}, mostAsked)
	for i := range nodes {
		places <- struct{}{}
		asking.Go(func() {
			defer func() { <-places }()
			ctx, cancel := context.WithTimeout(ctx, factsLimit)
			defer cancel()
			f := &nodes[i]
			facts, err := o.witness(f.member).Facts(ctx, s.needed[inventory.Node])
			if f.err = err; err == nil {
				f.take(s, inventory.Node, func() inventory.Facts { return facts })
			} else {
				f.out = slices.ContainsFunc(s.where, func(c inventory.Condition) bool { return c.Origin == inventory.Node })
			}
		})
	}
}

func (s search) collect(nodes []found, quorum bool) insight.Fleet {
	result := insight.Fleet{Nodes: []insight.FleetNode{}, Counts: map[insight.Standing]int{}, NoQuorum: !quorum}
	for _, standing := range insight.Standings() {
		result.Counts[standing] = 0
	}
	for _, f := range nodes {
		if f.err != nil {
			result.Unanswered = append(result.Unanswered, insight.Unanswered{Name: f.Name, Error: f.err.Error()})
		}
		if f.out {
			continue
		}
		if result.Counts[f.Standing]++; len(s.standings) == 0 || slices.Contains(s.standings, string(f.Standing)) {
			result.Nodes = append(result.Nodes, f.FleetNode)
		}
	}
	slices.SortFunc(result.Nodes, func(a, b insight.FleetNode) int {
		return cmp.Or(a.Standing.Compare(b.Standing), cmp.Compare(a.Name, b.Name))
	})
	return result
}
