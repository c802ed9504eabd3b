package exchange

import (
	"context"
	"errors"
	"time"

	"tend/internal/model/fleet"
	"tend/resource"
)

// postTimeout outlasts the election of a new raft leader many times over.
const postTimeout = 10 * time.Second

// Scheduling puts all postings in one batch, so that without quorum they tie up a single slow worker.
func (*notice) Scheduling() resource.Scheduling {
	return resource.Scheduling{Slow: true, Timeout: postTimeout, Batch: resource.Batch{Key: "cluster postings"}}
}

func (n *notice) Watches() []resource.Watch {
	return []resource.Watch{{Feed: ownNotices{n.link}, Topic: topicOf(n.content.address())}}
}

func (n *notice) Check(ctx context.Context, env *resource.Env) (resource.Plan, error) {
	if len(env.Secrets) > 0 {
		return resource.Plan{}, errors.New("a secret cannot cross the cluster")
	}
	return n.plan(ctx, fleet.Posting{Address: n.content.address(), Body: []byte(n.content.body()), Grace: n.grace()})
}

// Capture has nothing to save: the way back is always to withdraw.
func (*notice) Capture(context.Context, *resource.Env, resource.Prior) (resource.Prior, error) {
	return resource.Prior(`{"version":1}`), nil
}

func (n *notice) Undo(ctx context.Context, _ *resource.Env, _ resource.Prior) (resource.Plan, error) {
	return n.plan(ctx, fleet.Posting{Address: n.content.address()})
}

func (n *notice) plan(ctx context.Context, posting fleet.Posting) (resource.Plan, error) {
	exact, exists, err := n.link.Board.Posted(ctx, posting)
	if err != nil || exact {
		return resource.Plan{}, err
	}
	change := resource.Change{Field: "state", From: "absent", To: "posted"}
	switch {
	case posting.Body == nil:
		change.From, change.To = "posted", "absent"
	case exists:
		change.From = "outdated"
	}
	return resource.Plan{Changes: []resource.Change{change}, Step: step{n.link.Board, posting}}, nil
}

type step struct {
	board   fleet.Board
	posting fleet.Posting
}

func (s step) ApplyAll(ctx context.Context, steps []resource.Step) []error {
	postings := make([]fleet.Posting, len(steps))
	for i, other := range steps {
		postings[i] = other.(step).posting
	}
	return s.board.Post(ctx, postings)
}

// ownNotices tells of this node's notices that lapse or are lost, as in a restore.
type ownNotices struct{ link *fleet.Link }

func (ownNotices) String() string { return "this node's exports and shares" }

func (f ownNotices) Run(ctx context.Context, publisher resource.Publisher) error {
	defer f.link.Board.WatchOwn(func(address *fleet.Address) {
		if address == nil {
			publisher.PublishAll()
		} else {
			publisher.Publish(topicOf(*address))
		}
	})()
	publisher.Ready()
	<-ctx.Done()
	return nil
}

func topicOf(address fleet.Address) string {
	return string(address.Class) + "\x00" + address.Subject + "\x00" + address.Name
}
