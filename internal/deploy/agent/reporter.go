package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/pause"
)

const (
	// samplePause is the least time between two looks at the node's health, since each goes over every resource.
	samplePause = 100 * time.Millisecond
	// pendingPause is how soon to look again while something has yet to run, which it may do without an event.
	pendingPause = 500 * time.Millisecond
)

// standing is the agent's part of a report.
type standing struct {
	environment              string
	release                  deploy.Release
	loaded, stalled, onTrial bool
	// swaps tells a release from a second attempt at it.
	swaps int
	// judging is set until the policies have seen all that the release changes. It has not settled before that.
	judging bool
	refusal deploy.Refusal
}

// reporter keeps the node's Report in the store true.
type reporter struct {
	Config
	onPosted         func()
	changed, noticed chan struct{}
	troubled         atomic.Bool
	triage           triage
	unfiled          snag

	mu       sync.Mutex
	standing standing
	// postedIn is the environment that has the node's report.
	postedIn string
}

func newReporter(config Config, onPosted func()) *reporter {
	return &reporter{
		Config: config, onPosted: onPosted, changed: make(chan struct{}, 1), noticed: make(chan struct{}, 1),
		unfiled: snag{what: "cannot join the environment's rollouts yet"},
	}
}

// set reports whether the environment knows of the node.
func (r *reporter) set(s standing) (posted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.standing.environment != s.environment || r.standing.loaded != s.loaded || r.standing.judging != s.judging ||
		r.standing.refusal != s.refusal || r.standing.swaps != s.swaps || r.standing.stalled != s.stalled || !same(r.standing.release, s.release) {
		routine.Signal(r.changed)
	}
	r.standing = s
	return r.Silent || r.postedIn == s.environment
}

func (r *reporter) notice(worse bool) {
	if worse || r.troubled.Load() {
		routine.Signal(r.noticed)
	}
}

func (r *reporter) current() standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.standing
}

func (r *reporter) run(ctx context.Context) {
	if r.Silent {
		if err := Withdraw(ctx, r.Store, r.Node, r.StateDir); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot tell the cluster that this node takes no part in rollouts", "error", err)
		}
		return
	}
	var settling settling
	defer settling.stop()
	var posted []byte
	var again <-chan time.Time
	for {
		_, reconnected := r.Store.Connected()
		select {
		case <-ctx.Done():
			return
		case <-r.changed:
		case <-settling.done:
			settling.done, settling.settled = nil, true
		case <-reconnected:
			// A restore may have brought an older report back.
			posted = nil
		case <-again:
		case <-r.noticed:
			time.Sleep(samplePause)
		}
		s := r.current()
		if s.environment == "" {
			continue
		}
		settling.follow(ctx, r.Host, s)
		report, pending := r.sample(s, settling.settled && !s.judging)
		if again = nil; pending {
			again = time.After(pendingPause)
		}
		text, _ := json.Marshal(report) // It has only strings and numbers.
		if err := r.post(ctx, s.environment, text, posted); err != nil {
			posted, again = nil, time.After(retryInterval)
		} else {
			posted = text
		}
	}
}

func (r *reporter) sample(s standing, settled bool) (report deploy.Report, pending bool) {
	report = deploy.Report{Version: deploy.Version, Run: s.release.Run, Revision: s.release.Revision, Settled: settled, Stalled: s.stalled}
	if s.refusal != (deploy.Refusal{}) {
		report.Refusal = &s.refusal
	}
	if settled {
		// An event during the look must not be taken for good news about a healthy node.
		r.troubled.Store(true)
		status := r.Host.Report()
		report.Troubles, pending = troublesOf(status)
		report.Troubles = r.triage.pick(s.release.Run, report.Troubles)
		report.Paused = pausedBy(status.Pauses, pause.Pause.IsWhole)
		r.troubled.Store(len(report.Troubles) > 0)
	}
	return report, pending
}

func (r *reporter) post(ctx context.Context, environment string, text, posted []byte) error {
	r.mu.Lock()
	moved := r.postedIn != environment
	r.mu.Unlock()
	if !moved && bytes.Equal(text, posted) {
		return nil
	}
	// What is to be said may have changed by the time that the cluster is back.
	ctx, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if moved {
		err := moveReport(ctx, r.Store, r.Node, r.StateDir, environment)
		// An outage is told of elsewhere.
		if _, local := errors.AsType[*fs.PathError](err); local || err == nil {
			r.unfiled.note(r.Log, err)
		}
		if err != nil {
			return err
		}
	}
	if _, err := r.Store.Commit(ctx, nil, fleet.Write{Key: r.Store.OwnKey(deploy.ReportClass, environment, r.Node), Value: text}); err != nil || !moved {
		return err
	}
	r.mu.Lock()
	r.postedIn = environment
	r.mu.Unlock()
	r.onPosted()
	return nil
}

// settling waits for one attempt at a release to settle.
type settling struct {
	swaps   int
	cancel  context.CancelFunc
	done    chan struct{}
	settled bool
}

func (w *settling) follow(ctx context.Context, host Host, s standing) {
	if !s.loaded || w.cancel != nil && w.swaps == s.swaps {
		return
	}
	w.stop()
	done := make(chan struct{})
	ctx, cancel := context.WithCancel(ctx)
	*w = settling{swaps: s.swaps, cancel: cancel, done: done}
	go func() {
		defer close(done)
		// A journal must stay open until all that the release changes has been touched.
		if host.Settle(ctx); !s.onTrial && ctx.Err() == nil {
			host.Commit(ctx, s.release.Run)
		}
	}()
}

func (w *settling) stop() {
	if w.cancel != nil {
		w.cancel()
	}
	if w.done != nil {
		<-w.done
	}
}
