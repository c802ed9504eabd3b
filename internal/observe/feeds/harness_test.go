package feeds

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/host/outbound"
	"tend/internal/model/report"
	"tend/internal/observe/feeds/feedtest"
	"tend/internal/observe/history"
	"tend/resource"
)

func direct() outbound.Route { return outbound.Route{Proxy: outbound.NoProxy} }

// node is a real history, with feeds that can be stopped and started.
type node struct {
	*testing.T
	*Set
	folder    string
	store     *history.Store
	retention history.Retention
	aws       *awsconfig.Client
	timing    pace

	mu    sync.Mutex
	log   bytes.Buffer
	state State
	// stuck makes the engine silent, and ready has the node converged.
	stuck, ready bool
}

func newNode(t *testing.T) *node {
	t.Parallel()
	n := &node{T: t, folder: t.TempDir(), timing: pace{
		linger: 2 * time.Millisecond, firstRetry: time.Millisecond, longestRetry: 6 * time.Millisecond, ack: time.Minute, flush: time.Minute, engine: time.Minute,
	}}
	n.reopenHistory()
	t.Cleanup(func() { n.store.Close() })
	return n
}

func (n *node) reopenHistory() {
	if n.store != nil {
		n.store.Close()
	}
	n.store = history.Open(history.Config{StateDir: n.folder, Node: "web1", Retention: n.retention, Log: slog.New(slog.DiscardHandler)})
}

func (n *node) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *node) open(options Options) (*Set, error) {
	options.pace = new(n.timing)
	return Open(options, Node{
		Name: "web1", StateDir: n.folder, StartedAt: time.Now(), Log: slog.New(slog.NewTextHandler(n, nil)), AWS: n.aws,
		History: n.store, Record: n.append,
	})
}

// start gives the way to stop, which is also taken when the test ends.
func (n *node) start(options Options) (stop func()) {
	n.Helper()
	set, err := n.open(options)
	n.check(err)
	n.Set = set
	stopMetrics := set.Observe(n)
	stop = sync.OnceFunc(func() {
		stopMetrics()
		set.Close()
	})
	n.Cleanup(stop)
	return stop
}

func (n *node) append(event history.Event) { n.store.Append(event, nil) }

func repair(name, diff string) history.Event {
	return history.Event{
		Type: history.Resource, Resource: resource.ID{Kind: "file", Name: name}, Outcome: report.Repaired,
		Changes: []report.Change{{Field: "content", From: "old line", To: "new line", Diff: diff}},
	}
}

func (n *node) repairs(names ...string) {
	for _, name := range names {
		n.append(repair(name, "-old\n+new\n"))
	}
}

// together has repairs reach a feed as one batch, at its next start.
func (n *node) together(names ...string) time.Duration {
	n.repairs(names...)
	return time.Hour
}

func named(name string) func(feedtest.Event) bool {
	return func(e feedtest.Event) bool { return e.Resource.Name == name }
}

func (n *node) expectNames(events []feedtest.Event, want ...string) {
	n.Helper()
	var got []string
	for _, event := range events {
		got = append(got, event.Resource.Name)
	}
	if !slices.Equal(got, want) {
		n.Fatalf("the receiver has %.200q, want %.200q\n%s", got, want, n.logged())
	}
}

func (n *node) warned() string { return strings.Join(n.Warnings(), "\n") }

func (n *node) awaitWarning(text string) {
	n.Helper()
	feedtest.Await(n, "the warning "+text, func() bool { return strings.Contains(n.warned(), text) })
}

func (n *node) awaitCalm() {
	n.Helper()
	feedtest.Await(n, "the warnings to end", func() bool { return n.warned() == "" })
}

func (n *node) awaitFailures(count uint64) {
	n.Helper()
	feedtest.Await(n, "failed attempts", func() bool { return n.conditions[0].read().failures >= count })
}

func (n *node) change(edit func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	edit()
}

func (n *node) Write(line []byte) (int, error) {
	n.change(func() { n.log.Write(line) })
	return len(line), nil
}

func (n *node) logged() (text string) {
	n.change(func() { text = n.log.String() })
	return text
}

func (n *node) Ping(ctx context.Context) error {
	_, err := n.State(ctx)
	return err
}

func (n *node) State(ctx context.Context) (state State, err error) {
	var stuck bool
	if n.change(func() { state, stuck = n.state, n.stuck }); stuck {
		<-ctx.Done()
		return State{}, ctx.Err()
	}
	return state, nil
}

func (n *node) HasConverged() (ready bool) {
	n.change(func() { ready = n.ready })
	return ready
}
