package fleet

import (
	"context"
	"time"
)

// ElectionKind is the name of the kind that `while` refers to.
const ElectionKind = "election"

// Seats is elections and cluster-wide locks. It is safe for concurrent use, and only Await and Retire wait for the store.
type Seats interface {
	// Stand enters an election, changes the terms, or leaves it. A leader that leaves stops leading
	// at once, but keeps others from its seat until Vacate is called or HandoverLimit has passed.
	Stand(election string, candidacy Candidacy)
	// Await returns once the node knows where it stands, ctx has ended, or it has waited as long as a healthy cluster needs.
	Await(ctx context.Context, election string)
	// Standing is true of the moment of the call, however long the process was stopped before it.
	Standing(election string) Leadership
	// Vacate says that all that depended on a seat that is being left has been withdrawn.
	Vacate(election string)
	// Retire leaves every election for good. The channel is closed once each seat has been handed over, or cannot be.
	Retire() <-chan struct{}

	// Lock joins the queue for a lock that count nodes may hold at once.
	Lock(name string, count int)
	// Unlock gives a lock up, or leaves its queue. Nothing else ends a hold, not even the end of the process.
	Unlock(name string)
	// Locks describes each lock that this node holds or waits for. One may be held from an earlier
	// process, which cannot be told until known is set.
	Locks() (states map[string]LockState, known bool)

	// Watch calls changed, which must not block or call back, after each change to what Standing or Locks gives.
	Watch(changed func()) (stop func())
}

const (
	// HandoverLimit is the longest that a seat is kept for the sake of a withdrawal.
	HandoverLimit = 30 * time.Second
	// Linger is how long what the kernel expires may outlast the seat that it was
	// tied to: a lifetime is rounded up to a second, and the kernel is up to 1.3s late.
	Linger = 2500 * time.Millisecond
)

// Candidacy is a node's part in an election. The zero value has none.
type Candidacy struct {
	Seats    int
	Eligible bool
	// Audited keeps the node from campaigning.
	Audited bool
}

// Leadership is where a node stands in an election. Its tagged fields are an election's outputs.
type Leadership struct {
	Leading bool     `tend:"leading" doc:"Whether this node leads. It never holds: it is false whenever the node cannot prove that it leads."`
	Leaders []string `tend:"leaders" doc:"The nodes that lead, the longest serving first, as this node last knew them."`
	Term    int64    `tend:"term" doc:"A fencing token, above that of every earlier leader. It is 0 on a node that does not lead."`

	// Leaving is set while the seat waits for Vacate.
	Leaving bool
	// Clear is set for a leader once nothing can linger on an earlier one.
	Clear bool
	// Left is how much longer the seat is sure to be this node's, be it Leading or Leaving.
	Left time.Duration
	// Unproven is set for a candidate that is out of touch with the store.
	Unproven bool
}

// LockState is where a node stands with a lock.
type LockState struct {
	Held bool
	// Holders names the other nodes that hold it, and Ahead counts those that wait before this one.
	Holders []string
	Ahead   int
	// Unreachable is set while the node waits, and is out of touch with the store.
	Unreachable bool
}
