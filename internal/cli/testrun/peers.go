package testrun

import (
	"context"
	"slices"

	"tend/internal/lang"
	"tend/internal/model/fleet"
)

// peers shows collectors what a test gives, as a cluster that never changes.
type peers struct{ given lang.Peers }

func (p peers) Follow(topic fleet.Topic, _ func()) fleet.Follower {
	return &givenExports{p.given.Exports[topic.Subject]}
}

func (peers) Await(context.Context)            {}
func (peers) Watch(func(string)) (stop func()) { return func() {} }

func (p peers) Members() ([]fleet.Member, bool) { return p.given.Members, true }

func (p peers) Member(name string) (fleet.Member, bool) {
	if i := slices.IndexFunc(p.given.Members, func(m fleet.Member) bool { return m.Name == name }); i >= 0 {
		return p.given.Members[i], true
	}
	return fleet.Member{}, false
}

type givenExports struct{ untaken []fleet.Notice }

func (*givenExports) Await(context.Context) {}
func (*givenExports) Close()                {}

func (g *givenExports) Take() (notices []fleet.Notice, known bool) {
	notices, g.untaken = g.untaken, nil
	return notices, true
}
