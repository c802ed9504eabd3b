package source

import (
	"context"
	"fmt"
	"net"

	"tend/internal/lang/builtin"
	"tend/internal/model/fleet"
	"tend/internal/model/posted"
	"tend/internal/model/types"
	"tend/internal/model/value"
)

// unlinked is part of a source that can only be followed.
type unlinked struct{ unwatched }

// Load is for where there is no link to follow.
func (unlinked) Load(context.Context, *builtin.Host) builtin.Reading {
	return builtin.Reading{Value: value.Unknownf(value.Unavailable, "there is no cluster to ask").Value()}
}

// unread stands for what the node has never known. A daemon goes on waiting for it.
func unread(what fmt.Stringer, waited bool) value.Value {
	if waited {
		return value.Unknownf(value.Unavailable, "the cluster cannot be reached, and this node has never read %s", what).Value()
	}
	return value.Unknownf(value.Pending, "waiting for %s", what).Value()
}

// Shared is what the nodes share under a name.
type Shared struct {
	unlinked
	Name string
}

func (s Shared) String() string { return fmt.Sprintf("cluster.shared(%q)", s.Name) }

// Follow subscribes to the shares.
func (s Shared) Follow(link *fleet.Link, wake func()) builtin.Following {
	return &shares{s, link.Board.Follow(fleet.Topic{Class: fleet.Shares, Subject: s.Name}, wake), map[string]value.Value{}}
}

type shares struct {
	source Shared
	fleet.Follower
	byNode map[string]value.Value
}

func (s *shares) Value(waited bool) value.Value {
	notices, known := s.Take()
	for _, notice := range notices {
		switch {
		case notice.Name != "":
		case notice.Body == nil:
			delete(s.byNode, notice.Node)
		default:
			s.byNode[notice.Node] = posted.Shared(s.source.Name, notice.Node, notice.Body)
		}
	}
	if !known {
		return unread(s.source, waited)
	}
	entries := make([]value.Entry, 0, len(s.byNode))
	for node, v := range s.byNode {
		entries = append(entries, value.Field(node, v))
	}
	return value.Map(entries...)
}

// Members is the cluster's nodes.
type Members struct{ unlinked }

func (Members) String() string { return "cluster.members" }

// Follow subscribes to the roster.
func (Members) Follow(link *fleet.Link, wake func()) builtin.Following {
	return roster{link.Roster, link.Roster.Watch(func(string) { wake() })}
}

type roster struct {
	fleet.Roster
	stop func()
}

func (r roster) Close() { r.stop() }

func (r roster) Value(waited bool) value.Value {
	members, known := r.Members()
	if !known {
		return unread(Members{}, waited)
	}
	return MemberList(members)
}

// MemberType is the type of each item of MemberList.
func MemberType() *types.Type {
	return types.Record(
		types.Field{Name: "name", Type: types.Str}, types.Field{Name: "role", Type: types.Str}, types.Field{Name: "alive", Type: types.Bool},
		types.Field{Name: "labels", Type: types.Map(types.Str, types.Str)}, types.Field{Name: "address", Type: types.Optional(types.Str)})
}

// MemberList gives members as a program sees them.
func MemberList(members []fleet.Member) value.Value {
	items := make([]value.Value, len(members))
	for i, m := range members {
		var address value.Value
		if host, _, _ := net.SplitHostPort(m.Address); host != "" {
			address = value.Str(host)
		}
		items[i] = value.Record(
			value.Field("name", value.Str(m.Name)), value.Field("role", value.Str(string(m.Role))), value.Field("alive", value.Bool(m.Alive)),
			value.Field("labels", value.StrMap(m.Labels)), value.Field("address", address))
	}
	return value.List(items...)
}
