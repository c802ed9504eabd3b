// Package feeds tells other systems of a node: its history, from a stored
// cursor for each receiver, and its metrics.
package feeds

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"tend/internal/host/awsconfig"
	"tend/internal/observe/history"
)

// Options has each feed's settings. Its zero value asks for none.
type Options struct {
	// Metrics is the address at which Prometheus and health checks are served.
	Metrics string
	// Backfill is how long before the daemon's start a new feed begins.
	Backfill   time.Duration
	Splunk     SplunkOptions
	DogStatsD  DogStatsDOptions
	CloudWatch CloudWatchOptions
	Webhook    WebhookOptions

	// pace is for tests.
	pace *pace
}

// pace is how long the feeds wait.
type pace struct {
	// linger lets a burst become one batch, and keeps a feed's work away from the repair that caused it.
	linger                   time.Duration
	firstRetry, longestRetry time.Duration
	// ack bounds the wait for Splunk's indexer, flush a stop's wait for receivers, and engine a probe's wait.
	ack, flush, engine time.Duration
}

func usualPace() *pace {
	return &pace{
		linger: 200 * time.Millisecond, firstRetry: 250 * time.Millisecond, longestRetry: 15 * time.Second,
		ack: 2 * time.Minute, flush: 2 * time.Second, engine: 5 * time.Second,
	}
}

// Node is whom the feeds tell of.
type Node struct {
	Name, StateDir string
	StartedAt      time.Time
	Log            *slog.Logger
	History        history.Reader
	// Record appends to History.
	Record func(history.Event)
	AWS    *awsconfig.Client
}

// Set is a node's feeds. A nil one has none, and does nothing.
type Set struct {
	node Node
	pace *pace
	// conditions has one for each pump and pusher.
	conditions []*condition
	pumps      []*pump
	pushers    []*pusher
	exporter   *exporter
	runs       *runCounts
	// hangUps close the receivers' connections.
	hangUps []func()

	stopPumps func()
}

// Open starts passing the history on. It fails only for its options' sake, and never for a receiver's.
func Open(options Options, node Node) (_ *Set, err error) {
	s := &Set{node: node, pace: options.pace}
	if s.pace == nil {
		s.pace = usualPace()
	}
	for _, add := range []func(*Set) error{options.Splunk.add, options.DogStatsD.add, options.CloudWatch.add, options.Webhook.add} {
		if err := add(s); err != nil {
			return nil, err
		}
	}
	if len(s.conditions) == 0 && options.Metrics == "" {
		return nil, nil
	}
	if s.runs = newRunCounts(); options.Metrics != "" {
		if s.exporter, err = listen(options.Metrics); err != nil {
			return nil, fmt.Errorf("--metrics: %w", err)
		}
	}
	var work []worker
	for _, p := range s.pumps {
		if p.open(node.StartedAt.Add(-options.Backfill)) {
			work = append(work, p.run)
		}
	}
	s.stopPumps = s.start(work)
	return s, nil
}

func (s *Set) addCondition(name string) *condition {
	c := &condition{name: name, log: s.node.Log.With("feed", name), counts: map[result]uint64{}}
	s.conditions = append(s.conditions, c)
	return c
}

func (s *Set) addPump(name string, to sink, omitDiffs bool) {
	s.pumps = append(s.pumps, &pump{
		condition: s.addCondition(name), node: s.node, pace: s.pace, sink: to, omitDiffs: omitDiffs,
		path: filepath.Join(s.node.StateDir, "feeds", name+".json"),
	})
}

// worker works until running ends, and may then finish until ctx does.
type worker func(ctx, running context.Context)

func (s *Set) start(work []worker) (stop func()) {
	ctx, abort := context.WithCancel(context.Background())
	running, end := context.WithCancel(ctx)
	var workers sync.WaitGroup
	for _, run := range work {
		workers.Go(func() { run(ctx, running) })
	}
	return func() {
		end()
		defer time.AfterFunc(s.pace.flush, abort).Stop()
		workers.Wait()
		abort()
	}
}

// Observe starts serving and pushing metrics.
func (s *Set) Observe(probe Probe) (stop func()) {
	if s == nil {
		return func() {}
	}
	meter := &meter{probe: probe, set: s}
	var work []worker
	for _, p := range s.pushers {
		work = append(work, func(ctx, running context.Context) { p.run(ctx, running, meter) })
	}
	if s.exporter != nil {
		work = append(work, func(_, running context.Context) { s.exporter.serve(running, meter) })
	}
	return s.start(work)
}

// Warnings says what is wrong with the feeds.
func (s *Set) Warnings() (warnings []string) {
	if s == nil {
		return nil
	}
	for _, c := range s.conditions {
		warnings = append(warnings, c.warnings()...)
	}
	if s.exporter != nil {
		warnings = append(warnings, s.exporter.warnings()...)
	}
	return warnings
}

// Close gives the receivers a moment to take what is left. The rest is sent after the next start.
func (s *Set) Close() {
	if s == nil {
		return
	}
	if s.stopPumps(); s.exporter != nil {
		s.exporter.close()
	}
	for _, hangUp := range s.hangUps {
		hangUp()
	}
}
