package feeds

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"tend/internal/model/fleet"
	"tend/internal/model/report"
)

// mostRunSeries bounds the labels, whatever kinds plugins bring.
const mostRunSeries = 500

var errStuck = errors.New("the engine does not answer")

// Probe asks the daemon. Its methods are safe for concurrent use.
type Probe interface {
	// Ping and State fail if the engine has not answered when ctx ends.
	Ping(ctx context.Context) error
	State(ctx context.Context) (State, error)
	// HasConverged reports whether the node has, at any time since its start.
	HasConverged() bool
}

// State is how a node stands.
type State struct {
	Summary                           report.Summary
	Flapping, Holds, HeldBack, Pauses int
	// Rejected is set while the last edit of the program is refused.
	Converged, Rejected, Audit bool
	Loads                      int
	LoadedAt                   time.Time
	Watches, Polled            int
	HistoryWarnings            int
	// Deployment and Cluster may be nil.
	Deployment *report.Deployment
	Cluster    *fleet.Footing
}

type runKey struct {
	kind    string
	outcome report.Outcome
}

type runCounts struct {
	mu     sync.Mutex
	counts map[runKey]uint64
	took   prometheus.Histogram
}

func newRunCounts() *runCounts {
	return &runCounts{counts: map[runKey]uint64{}, took: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "tend_repair_duration_seconds", Help: "How long repairs took.",
		Buckets: []float64{.001, .0025, .01, .025, .1, .25, 1, 2.5, 10, 30, 120, 600},
	})}
}

// CountRun takes a run that was worth an event. It does not block.
func (s *Set) CountRun(kind string, outcome report.Outcome, took time.Duration) {
	if s == nil {
		return
	}
	if outcome == report.Repaired {
		s.runs.took.Observe(took.Seconds())
	}
	s.runs.mu.Lock()
	defer s.runs.mu.Unlock()
	key := runKey{kind, outcome}
	if s.runs.counts[key] == 0 && len(s.runs.counts) >= mostRunSeries {
		key.kind = "other"
	}
	s.runs.counts[key]++
}

// reading is all that metrics are made from.
type reading struct {
	// State is known only if the engine answers.
	State
	answers bool
	runs    map[runKey]uint64
	feeds   []feedReading
}

func (r reading) runsTo(outcome report.Outcome) (total uint64) {
	for key, count := range r.runs {
		if key.outcome == outcome {
			total += count
		}
	}
	return total
}

type meter struct {
	probe Probe
	set   *Set
}

func (m *meter) read(ctx context.Context) reading {
	ctx, cancel := context.WithTimeout(ctx, m.set.pace.engine)
	defer cancel()
	state, err := m.probe.State(ctx)
	r := reading{State: state, answers: err == nil}
	for _, c := range m.set.conditions {
		r.feeds = append(r.feeds, c.read())
	}
	m.set.runs.mu.Lock()
	defer m.set.runs.mu.Unlock()
	r.runs = maps.Clone(m.set.runs.counts)
	return r
}

// pusher sends metrics at the start, at an interval, and at the stop.
type pusher struct {
	*condition
	interval time.Duration
	push     func(context.Context, reading) error
}

func (s *Set) addPusher(name string, interval time.Duration, push func(context.Context, reading) error) {
	s.pushers = append(s.pushers, &pusher{s.addCondition(name), interval, push})
}

func (p *pusher) run(ctx, running context.Context, m *meter) {
	ticker := time.NewTicker(p.interval)
	defer ticker.Stop()
	for last := false; !last; {
		last = running.Err() != nil
		if err := p.push(ctx, m.read(ctx)); err == nil {
			p.worked()
		} else if ctx.Err() == nil {
			p.failed(err)
		}
		select {
		case <-ticker.C:
		case <-running.Done():
		}
	}
}
