package watch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// answerLimit is how long the hub waits for a remote mount, and so how long one that hangs holds up the others, once.
	answerLimit = time.Second
	// readLimit is for a subscriber's read from one that has just answered.
	readLimit = 30 * time.Second
)

var errNoAnswer = errors.New("does not answer")

// remote is a mount that another machine or process serves, so any call on it may never return.
type remote struct {
	point, description string
	// overdue counts the calls that were given up on, until they return. Meanwhile no other is made.
	overdue atomic.Int32
}

func mayHang(filesystem string) bool {
	family, _, _ := strings.Cut(filesystem, ".")
	return slices.Contains([]string{"9p", "afs", "autofs", "ceph", "cifs", "fuse", "fuseblk", "gfs2", "lustre", "nfs", "nfs4", "ocfs2", "smb3", "virtiofs"}, family)
}

// remotes has them by mount point. The hub's lock guards it.
type remotes map[string]*remote

// follow takes in a mount table, and keeps what is known of the mounts that have not changed.
func (r remotes) follow(table mountTable) {
	for at, known := range r {
		if table[pointAt(at)].description != known.description {
			delete(r, at)
		}
	}
	for point, mounted := range table {
		// Without the root there is nothing to go on with.
		if at := point.String(); mounted.remote && at != "/" && r[at] == nil {
			r[at] = &remote{point: at, description: mounted.description}
		}
	}
}

// assign tells the nodes from n down, since even letting go of one that a new mount hides makes calls on its path.
func (r remotes) assign(n *node) {
	if n.facts != nil {
		n.remote = r.holding(n.path)
		for _, child := range n.children {
			r.assign(child)
		}
	}
}

// holding gives the last remote mount on the way to a real path, or nil.
func (r remotes) holding(path string) *remote {
	for ; len(r) > 0 && path != ""; path = path[:max(strings.LastIndexByte(path, '/'), 0)] {
		if found := r[path]; found != nil {
			return found
		}
	}
	return nil
}

func (r *remote) hangs() bool { return r != nil && r.overdue.Load() > 0 }

// ping asks what no cache can answer. Any answer will do.
func (r *remote) ping() error {
	if r == nil {
		return nil
	}
	_, err := ask(r, func() (stat unix.Statfs_t, _ error) {
		_ = unix.Statfs(r.point, &stat)
		return stat, nil
	})
	return err
}

// ask makes a call on a mount, which is nil if it is local. The call may outlast it, so must share nothing that changes.
func ask[T any](r *remote, call func() (T, error)) (T, error) { return askWithin(answerLimit, r, call) }

func askWithin[T any](limit time.Duration, r *remote, call func() (T, error)) (none T, _ error) {
	if r == nil {
		return call()
	}
	if !r.hangs() {
		var result T
		var err error
		done := make(chan struct{})
		go func() {
			defer close(done)
			result, err = call()
		}()
		select {
		case <-done:
			return result, err
		case <-time.After(limit):
		}
		r.overdue.Add(1)
		go func() {
			<-done
			r.overdue.Add(-1)
		}()
	}
	return none, fmt.Errorf("the mount at %s %w", r.point, errNoAnswer)
}

// Read calls read, which looks at the paths of a subscription, or of none. It fails rather than wait for a mount that hangs.
func Read[T any](s *Subscription, read func() T) (none T, _ error) {
	var last *remote
	for _, last = range s.remotes() {
		if err := last.ping(); err != nil {
			return none, err
		}
	}
	return askWithin(readLimit, last, func() (T, error) { return read(), nil })
}

// remotes lists those that its paths lead through.
func (s *Subscription) remotes() (found []*remote) {
	if s == nil {
		return nil
	}
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.eachTarget(func(t *target) {
		for h := t.hooks; h != nil; h = h.sibling {
			n := h.node
			if n.facts == nil {
				n = n.parent
			}
			if n.remote != nil && !slices.Contains(found, n.remote) {
				found = append(found, n.remote)
			}
		}
	})
	return found
}
