package store

import (
	"net/url"
	"slices"
	"strings"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
)

// Root is the prefix of every key. Its number is the version of the layout and of the records.
const Root = "/tend/1/"

// The parts of the store. Who may read and write a key follows from its name alone.
const (
	// PublicPrefix is read by every node, and written by voters.
	PublicPrefix = Root + "public/"
	// PrivatePrefix is for voters only.
	PrivatePrefix = Root + "private/"
	// OwnPrefix is read by every node, but for what IsConfidential. Each key in it is written by the node that it names.
	OwnPrefix = Root + "own/"

	// EpochKey holds an Epoch. A store that has none is in the zero one.
	EpochKey = PublicPrefix + "epoch"
	// NodesPrefix has a Node for each member.
	NodesPrefix = PublicPrefix + "nodes/"

	// CharterPrefix has the fields of the Charter.
	CharterPrefix = PublicPrefix + "charter/"
	SettingsKey   = CharterPrefix + "settings"
	TrustKey      = CharterPrefix + "trust"
	DirectoryKey  = CharterPrefix + "directory"
	RotationKey   = CharterPrefix + "rotation"

	// AuthorityKey holds the CA that signs, with its private key.
	AuthorityKey = PrivatePrefix + "authority"
)

// AliveClass is the class of the key that each daemon keeps under a lease. Its subject and name are empty.
const AliveClass = fleet.Alive

// The classes of the keys of elections and of locks.
const (
	SeatClass = "seat"
	LockClass = "lock"
)

// IsConfidential reports whether a range has own keys that tell of a node's host. With no end it is one key.
func IsConfidential(from, to string) bool {
	return slices.ContainsFunc([]string{fleet.Confided, deploy.ReportClass, deploy.PlanClass}, func(class string) bool {
		prefix := ClassPrefix(class)
		return strings.HasPrefix(from, prefix) || from < prefix && prefix < to
	})
}

// AliveKey gives a node's key of the AliveClass.
func AliveKey(node string) string { return Own{Class: AliveClass, Node: node}.Key() }

// NodeKey gives the key of a member's Node.
func NodeKey(name string) string { return NodesPrefix + url.PathEscape(name) }

// Own is a key that belongs to one node.
type Own struct {
	Class, Subject, Node, Name string
}

// Key gives the key's text.
func (o Own) Key() string {
	return SubjectPrefix(o.Class, o.Subject) + url.PathEscape(o.Node) + "/" + o.Name
}

// ClassPrefix covers every node's keys of a class.
func ClassPrefix(class string) string { return OwnPrefix + url.PathEscape(class) + "/" }

// SubjectPrefix covers every node's keys on a subject.
func SubjectPrefix(class, subject string) string {
	return ClassPrefix(class) + url.PathEscape(subject) + "/"
}

// ParseOwn undoes Key. It refuses every other spelling, so that a key has one owner.
func ParseOwn(key string) (own Own, ok bool) {
	rest, ok := strings.CutPrefix(key, OwnPrefix)
	parts := strings.SplitN(rest, "/", 4)
	if !ok || len(parts) != 4 {
		return Own{}, false
	}
	for i, part := range []*string{&own.Class, &own.Subject, &own.Node} {
		var err error
		if *part, err = url.PathUnescape(parts[i]); err != nil {
			return Own{}, false
		}
	}
	own.Name = parts[3]
	return own, own.Node != "" && own.Key() == key
}
