package fleet

import (
	"context"
	"encoding/json"
)

// Class is a sort of thing that nodes post.
type Class string

// The classes.
const (
	Exports Class = "export"
	Shares  Class = "share"
)

// Topic is what is followed as a whole: the exports of one kind, or the shares of one name.
type Topic struct {
	Class   Class
	Subject string
}

// Notice is one thing that a node has posted.
type Notice struct {
	Node string
	// Name tells a node's notices on one topic apart. It may be empty.
	Name string
	// Body is nil for a notice that has gone. Another node wrote it, so it may be anything.
	Body json.RawMessage
}

// Grace is how many seconds a notice outlasts its node's last sign of life.
type Grace int64

// The graces that are not a number of seconds.
const (
	// DefaultGrace stands for the node's --export-grace.
	DefaultGrace Grace = 0
	Forever      Grace = -1
)

// Address names one of this node's notices.
type Address struct {
	Topic
	Name string
}

// Posting is a change to one of this node's notices. A nil Body withdraws it.
type Posting struct {
	Address
	Body  json.RawMessage
	Grace Grace
}

// MostBytes is the limit on a notice's body.
const MostBytes = 1 << 20

// Board is where nodes post for one another. What is read from it is the last
// that the node has known, across outages and restarts. It is safe for concurrent use.
type Board interface {
	// Follow subscribes to a topic. wake is called, from any goroutine, when Take has news. It must not block.
	Follow(topic Topic, wake func()) Follower
	// Posted reports whether the board has just this posting, or for a nil Body none, as far as the node knows.
	// It fails if the node has never known, once it has waited as long as a healthy cluster needs.
	Posted(ctx context.Context, posting Posting) (exact, exists bool, err error)
	// Post makes changes, and gives an error or nil for each. When it returns, Posted and the node's own followers see them.
	Post(ctx context.Context, postings []Posting) []error
	// WatchOwn calls changed, which must not block, for each of this node's notices that
	// changes or expires, and with nil if any may have. It lasts until stop is called.
	WatchOwn(changed func(*Address)) (stop func())
}

// Follower is one subscription to a topic.
type Follower interface {
	// Await returns once the topic is known, ctx has ended, or it has waited as long as a healthy cluster needs.
	Await(ctx context.Context)
	// Take gives the notices that came, changed or went since the last call; the first gives all.
	// known is clear until the topic has been read once: an unreachable store is not an empty one.
	// What an earlier run read counts only once Await would have given up, and wake is called then.
	Take() (notices []Notice, known bool)
	Close()
}

// Role is a node's part in the store.
type Role string

// The roles.
const (
	Voter   Role = "voter"
	Learner Role = "learner"
	Client  Role = "client"
)

// Member is a node of the cluster.
type Member struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Alive is set while the node's daemon is in touch with the store.
	Alive bool `json:"alive"`
	// Labels were vouched for when the node was admitted. They must not be changed.
	Labels map[string]string `json:"labels"`
	// Address is the host and port that the node listens on when it votes.
	Address string `json:"address,omitempty"`
}

// Roster lists the cluster's nodes, as this node has last known them. It is safe for concurrent use.
type Roster interface {
	// Await is as for a Follower.
	Await(ctx context.Context)
	// Members is in the order of the names. known is clear until the list has been read once.
	Members() (members []Member, known bool)
	Member(name string) (Member, bool)
	// Watch calls changed, which must not block, with the name of each node that comes, goes or changes.
	Watch(changed func(name string)) (stop func())
}
