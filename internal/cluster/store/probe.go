package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/connectivity"
)

var (
	errNoEndpoints = errors.New("no voter is known")
	errNewEpoch    = errors.New("the store has been restored")
	errOldEpoch    = errors.New("its store is from before a restore or a recovery")
)

// keep probes until ctx ends.
func (c *Conn) keep(ctx context.Context) {
	defer close(c.done)
	defer c.note(nil, ErrClosed)
	timing := c.config.Timing
	patience, backoff := timing.Election(), timing.Heartbeat
	for slack := time.Duration(0); ; {
		began := time.Now()
		session, err := c.race(ctx, patience, slack)
		slack = slackAfter(time.Since(began), timing)
		c.note(session, err)
		pause, doubts := timing.Probe(), c.doubts
		if session == nil {
			pause, backoff, doubts = backoff, min(2*backoff, timing.Probe()), nil
		} else {
			backoff = timing.Heartbeat
		}
		select {
		case <-ctx.Done():
			return
		case <-doubts:
			patience = 2 * timing.Heartbeat
		case <-time.After(pause/2 + rand.N(pause/2)):
			patience = timing.Election()
		}
	}
}

// slackAfter gives the next round longer if the last was slow. Otherwise voters that
// are only busy would get new TLS handshakes from every node, in every round.
func slackAfter(took time.Duration, timing Timing) time.Duration {
	if took < timing.Election() {
		return 0
	}
	return min(2*took, 3*timing.Request())
}

type answer struct {
	session *Session
	err     error
}

// race asks the present voter, or else the preferred one, and after patience all others too. The first to show a quorum wins.
func (c *Conn) race(ctx context.Context, patience, slack time.Duration) (*Session, error) {
	c.mu.Lock()
	present, endpoints := c.session, slices.Clone(c.config.Endpoints)
	c.mu.Unlock()
	if len(endpoints) == 0 {
		return nil, errNoEndpoints
	}
	extra := slack
	if present == nil {
		// The preferred voter may well be the one that has just failed.
		patience, slack = 2*c.config.Timing.Heartbeat, 0
	} else if i := slices.Index(endpoints, present.Endpoint); i >= 0 {
		endpoints[0], endpoints[i] = endpoints[i], endpoints[0]
	}
	ctx, cancel := context.WithTimeout(ctx, extra+patience+c.config.Timing.Request())
	defer cancel()

	answers, asked := make(chan answer, len(endpoints)), 0
	ask := func(upTo int) {
		for ; asked < upTo; asked++ {
			go func(endpoint string) { answers <- c.probe(ctx, endpoint, present) }(endpoints[asked])
		}
	}
	ask(1)
	var first answer
	impatient, doubts := time.After(slack+patience), c.doubts
	for heard := 0; heard < asked; {
		select {
		case <-doubts:
			impatient, doubts = time.After(slack+min(patience, 2*c.config.Timing.Heartbeat)), nil
			continue
		case <-impatient:
		case a := <-answers:
			heard++
			first = better(first, a, present)
		}
		if first.session != nil {
			cancel()
		} else {
			ask(len(endpoints))
		}
	}
	return first.session, first.err
}

// better picks the first session, or else the first error that says more than that the time ran out.
func better(kept, fresh answer, present *Session) answer {
	switch {
	case kept.session != nil:
		if fresh.session != nil && fresh.session != present {
			fresh.session.close()
		}
		return kept
	case fresh.session != nil || kept.err == nil || errors.Is(kept.err, context.DeadlineExceeded) || errors.Is(fresh.err, ErrRemoved):
		return fresh
	}
	return kept
}

func (c *Conn) probe(ctx context.Context, endpoint string, present *Session) answer {
	if present != nil && present.Endpoint == endpoint {
		epoch, revision, err := c.readEpoch(ctx, present.Client)
		if err == nil && (epoch != present.Epoch || revision < present.revision) {
			err = errNewEpoch
		}
		if err != nil {
			return answer{err: At(endpoint, err)}
		}
		return answer{session: present}
	}
	client, err := c.config.Connect(endpoint)
	if err != nil {
		return answer{err: At(endpoint, err)}
	}
	session := &Session{Client: client, Endpoint: endpoint}
	session.ctx, session.end = context.WithCancel(context.Background())
	if session.Epoch, session.revision, err = c.readEpoch(ctx, client); err != nil {
		session.close()
		return answer{err: At(endpoint, err)}
	}
	// A voter that stops closes the connection, which need not wait for the routine probe to be noticed.
	go func() {
		if client.ActiveConnection().WaitForStateChange(session.ctx, connectivity.Ready) && session.ctx.Err() == nil {
			c.Doubt()
		}
	}()
	return answer{session: session}
}

// readEpoch is a linearizable read, which only a voter with a quorum can answer.
func (c *Conn) readEpoch(ctx context.Context, client *clientv3.Client) (epoch Epoch, revision int64, err error) {
	response, err := plainKV(client).Get(ctx, EpochKey)
	// A new raft leader fails the reads that waited for the old one, just when they would succeed.
	for errors.Is(err, rpctypes.ErrLeaderChanged) {
		response, err = plainKV(client).Get(ctx, EpochKey)
	}
	if err != nil {
		return epoch, 0, err
	}
	if len(response.Kvs) > 0 {
		err = json.Unmarshal(response.Kvs[0].Value, &epoch)
		err = cmp.Or(epoch.Known(), err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && epoch.Base < c.config.Epoch.Base {
		err = errOldEpoch
	}
	return epoch, response.Header.Revision, err
}
