package board

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"tend/internal/cluster/store"
	"tend/internal/model/fleet"
)

var files = fleet.Topic{Class: fleet.Exports, Subject: "file"}

// The tests spend their time waiting for leases and outages, so more can run at once than there are cores.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		if err := condition(); err == nil || time.Now().After(deadline) {
			check(t, err)
			return
		}
	}
}

// peer is a node's board, which can be closed and opened again.
type peer struct {
	*Board
	t      *testing.T
	config Config
}

// newPeer opens a board, which is a lone one if conn is nil.
func newPeer(t *testing.T, name string, conn *store.Conn) *peer {
	p := &peer{t: t, config: Config{
		Conn: conn, Self: fleet.Member{Name: name, Alive: true}, Dir: filepath.Join(t.TempDir(), "known"),
		Grace: time.Hour, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}}
	return p.open()
}

func (p *peer) open() *peer {
	b, err := Open(p.config)
	check(p.t, err)
	p.Board = b
	p.t.Cleanup(func() { check(p.t, b.Close()) })
	return p
}

func (p *peer) close() { check(p.t, p.Close()) }

func (p *peer) reopen() {
	p.close()
	p.open()
}

// plan opens a read-only board beside this one. It sees what a start after a crash would.
func (p *peer) plan(conn *store.Conn) *peer {
	beside := &peer{t: p.t, config: p.config}
	beside.config.ReadOnly, beside.config.Conn = true, conn
	return beside.open()
}

func (p *peer) cachePath() string { return filepath.Join(p.config.Dir, cacheName) }

// posting makes one on the topic of files. An empty body withdraws.
func posting(name, body string, grace fleet.Grace) fleet.Posting {
	p := fleet.Posting{Address: fleet.Address{Topic: files, Name: name}, Grace: grace}
	if body != "" {
		p.Body = json.RawMessage(body)
	}
	return p
}

func (p *peer) post(postings ...fleet.Posting) {
	p.t.Helper()
	for _, err := range p.Post(p.t.Context(), postings) {
		check(p.t, err)
	}
}

func (p *peer) expectPosted(posting fleet.Posting, wantExact, wantExists bool) {
	p.t.Helper()
	exact, exists, err := p.Posted(p.t.Context(), posting)
	if check(p.t, err); exact != wantExact || exists != wantExists {
		p.t.Fatalf("%s with %s: exact %v and exists %v, want %v and %v", posting.Name, posting.Body, exact, exists, wantExact, wantExists)
	}
}

// keepPosted does as the engine does: it posts again whenever the board reports a change that needs it.
func (p *peer) keepPosted(posting fleet.Posting) {
	p.post(posting)
	b, changed := p.Board, make(chan struct{}, 1)
	b.WatchOwn(func(address *fleet.Address) {
		if address == nil || *address == posting.Address {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})
	go func() {
		for {
			select {
			case <-changed:
			case <-b.life.Done():
				return
			}
			if exact, _, _ := b.Posted(b.life, posting); !exact {
				b.Post(b.life, []fleet.Posting{posting})
			}
		}
	}()
}

// bodies are by "node name".
type bodies = map[string]string

// view is a follower that, like the language, takes only when it has been woken.
type view struct {
	fleet.Follower
	t *testing.T

	mu     sync.Mutex
	known  bool
	bodies bodies
	// taken counts the notices, and gone lists those that went.
	taken int
	gone  []string
}

func (p *peer) view(topic fleet.Topic) *view {
	v := &view{t: p.t, bodies: bodies{}}
	v.mu.Lock()
	v.Follower = p.Follow(topic, v.take)
	v.mu.Unlock()
	v.take()
	return v
}

func (v *view) take() {
	v.mu.Lock()
	defer v.mu.Unlock()
	notices, known := v.Take()
	v.known, v.taken = known, v.taken+len(notices)
	for _, notice := range notices {
		if key := notice.Node + " " + notice.Name; notice.Body == nil {
			delete(v.bodies, key)
			v.gone = append(v.gone, key)
		} else {
			v.bodies[key] = string(notice.Body)
		}
	}
}

// shows takes nil for unknown.
func (v *view) shows(want bodies) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.known != (want != nil) || !maps.Equal(v.bodies, want) {
		return fmt.Errorf("the view (known: %v) is %.500s, want %.500s", v.known, fmt.Sprint(v.bodies), fmt.Sprint(want))
	}
	return nil
}

// expect takes as soon as Await allows, and await leaves that to the wake.
func (v *view) expect(want bodies) {
	v.t.Helper()
	v.Await(v.t.Context())
	v.take()
	check(v.t, v.shows(want))
}

func (v *view) await(want bodies) {
	v.t.Helper()
	eventually(v.t, func() error { return v.shows(want) })
}

func (v *view) counts() (taken int, gone []string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.taken, v.gone
}
