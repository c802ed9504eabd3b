// Package agent is a node's side of deploys: it follows its environment's order, plans, takes revisions and rolls them back.
package agent

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"tend/internal/base/routine"
	"tend/internal/deploy/revision"
	"tend/internal/host/durable"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/model/schema"
	"tend/internal/policy"
)

const (
	// startPatience is how long a start waits to hear from the cluster before what it has counts as converged.
	startPatience = 3 * time.Second
	// retryInterval paces attempts at a step that failed, and refusalInterval those at a stable release that was refused.
	retryInterval   = time.Second
	refusalInterval = time.Minute
	defaultSilence  = 30 * time.Second
)

// Config is what an Agent needs.
type Config struct {
	Node string
	// Membership differs each time that the node joins a cluster.
	Membership string
	Store      fleet.Store
	// Labels gives the node's, and a channel that is closed when they may have changed.
	// The environment is taken from those that the cluster has recorded.
	Labels   func() (all, recorded map[string]string, changed <-chan struct{})
	Host     Host
	Kinds    *schema.Set
	StateDir string
	// Signers, if set, is the file of the keys of which one must have signed a revision.
	Signers string
	// Silent is set for a node that changes nothing. It takes no part in rollouts, since as a canary it would pass anything.
	Silent bool
	Log    *slog.Logger
}

// Agent follows deploys. Run's goroutine owns what mu does not guard.
type Agent struct {
	Config
	cache     *revision.Cache
	wake      chan struct{}
	workers   sync.WaitGroup
	inbox     inbox
	reporter  *reporter
	saver     *durable.Saver
	unplanned snag

	record record
	// loaded is set once the record's program is running, and swaps counts the programs since the start.
	loaded      bool
	swaps       int
	labels      map[string]string
	environment string
	policies    *policy.Set
	// judges are the policies as they were at the last swap.
	judges  *policy.Set
	planned planKey
	// These end the work for the present environment and the present plan.
	stopOrders, stopPlanning context.CancelFunc

	began, lostAt, notBefore time.Time
	// postponed is the release that notBefore is about, and obstacle says why. With refused, time alone will not help.
	refused   bool
	postponed deploy.Release
	obstacle  string

	mu     sync.Mutex
	status report.Deployment
	busy   bool
}

// New reads what the node last ran.
func New(config Config) (*Agent, error) {
	a := &Agent{
		Config: config, wake: make(chan struct{}, 1), busy: true, began: time.Now(), stopOrders: func() {}, stopPlanning: func() {},
		cache: &revision.Cache{Dir: filepath.Join(config.StateDir, "revisions"), SignersFile: config.Signers, Log: config.Log},
		saver: durable.NewSaver("the record of the deployment", config.Log), unplanned: snag{what: "cannot plan a revision yet"},
	}
	config.Host = telling{config.Host, &a.inbox}
	a.inbox.wake, a.reporter = a.signal, newReporter(config, a.signal)
	if config.Signers != "" {
		if _, err := revision.ReadSigners(config.Signers); err != nil {
			return nil, err
		}
	}
	var err error
	a.record, err = loadRecord(a.recordPath())
	a.loaded = !isSet(a.record.Current) && a.record.Undoes == 0
	return a, err
}

func (a *Agent) recordPath() string { return filepath.Join(a.StateDir, "deployment.json") }

func (a *Agent) signal() { routine.Signal(a.wake) }

// Status says what is deployed. busy is set while the node does not yet run what it should.
func (a *Agent) Status() (status report.Deployment, busy bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.status, a.busy
}

// Warnings are for the node's status.
func (a *Agent) Warnings() []string {
	return slices.Concat(a.saver.Warnings(), a.unplanned.warnings(), a.reporter.unfiled.warnings())
}

// Notice says that the node's health may have changed: for the worse, or else only if it is not good. It does not block.
func (a *Agent) Notice(worse bool) { a.reporter.notice(worse) }

// Reconsider has a release that was refused tried again now.
func (a *Agent) Reconsider() { a.inbox.change(func(n *news) { n.reconsider = true }) }

// Run follows deploys until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	defer a.saver.Close()
	defer a.workers.Wait()
	a.workers.Go(func() { a.inbox.followPolicies(ctx, a.Store) })
	a.workers.Go(func() { a.reporter.run(ctx) })
	for ctx.Err() == nil {
		all, recorded, relabelled := a.Labels()
		connected, contactChanged := a.Store.Connected()
		if connected {
			a.lostAt = time.Time{}
		} else if a.lostAt.IsZero() {
			a.lostAt = time.Now()
		}
		a.classify(ctx, all, deploy.EnvironmentOf(recorded))
		if a.advance(ctx) {
			continue
		}
		select {
		case <-ctx.Done():
		case <-a.wake:
		case <-relabelled:
		case <-contactChanged:
		case <-a.alarm():
		}
	}
}

// classify takes in the node's labels and environment, and the policies.
func (a *Agent) classify(ctx context.Context, labels map[string]string, environment string) {
	changed := a.policies == nil || environment != a.environment || !maps.Equal(labels, a.labels)
	if environment != a.environment {
		a.stopOrders()
		var orders context.Context
		orders, a.stopOrders = context.WithCancel(ctx)
		a.inbox.change(func(n *news) { n.environment, n.order = environment, nil })
		a.workers.Go(func() { a.inbox.followOrder(orders, a.Store, environment, a.Log) })
	}
	a.labels, a.environment = labels, environment
	if a.inbox.takeReconsider() || changed && a.policies != nil {
		a.notBefore, a.record.Barred = time.Time{}, false
	}
	if installed := a.inbox.peek().policies; installed != nil && !samePolicies(*installed, a.record.Policies) {
		changed, a.notBefore = true, time.Time{}
		a.keep(a.record.under(*installed))
	}
	if changed {
		a.policies = a.compile(a.record.Policies)
		a.Host.Police(ctx, a.policies)
	}
}

func (a *Agent) compile(installed []deploy.Policy) *policy.Set {
	return policy.Compile(a.Kinds, policy.Node{Name: a.Node, Environment: a.environment, Labels: a.labels}, installed)
}

// keep is for a record that only follows from what the cluster will say again, so a full disk need not stop the node.
func (a *Agent) keep(next record) {
	a.record = next
	_ = a.saver.Save(a.writing(next))
}

func (a *Agent) writing(r record) func() error {
	return func() error { return r.save(a.recordPath()) }
}

// advance takes one step, and reports whether another may follow at once.
func (a *Agent) advance(ctx context.Context) bool {
	s := a.nextStep()
	if s.action == stay && !a.loaded {
		s = step{resume, a.record}
	}
	waits := s.action != stay && same(s.next.Current, a.postponed) && time.Now().Before(a.notBefore)
	if s.action == stay && a.lostAt.IsZero() {
		a.obstacle = ""
	}
	a.publish(s.action != stay || a.record.Trial != nil && a.record.Trial.Judging)
	if s.action == stay || waits {
		a.plan(ctx)
		return false
	}
	a.carryOut(ctx, s)
	return true
}

// nextStep puts a program back into force before it looks at any news, unless that has failed.
func (a *Agent) nextStep() step {
	news := a.inbox.peek()
	order := news.order
	switch t := a.record.Trial; {
	case !a.loaded && a.obstacle == "":
		return step{resume, a.record}
	case a.record.CatchingUp && news.committed == a.record.Current.Run:
		next := a.record
		next.CatchingUp = false
		return step{note, next}
	case t != nil && news.breach != nil:
		return a.record.breaching(*news.breach, a.judges == a.policies)
	case t != nil && t.Judging && news.cleared:
		return step{note, a.record.cleared()}
	case t != nil && !t.Passed && !a.lostAt.IsZero() && time.Since(a.lostAt) >= t.silence():
		return a.record.rollingBack("it lost the cluster for " + t.silence().String() + " after taking the revision, and rolled back by itself")
	case order == nil || !a.lostAt.IsZero():
		return step{stay, a.record}
	}
	return decide(a.record, *order, a.Node, source{a.Membership, a.environment})
}

func (t *trial) silence() time.Duration {
	if t.Silence <= 0 {
		return defaultSilence
	}
	return time.Duration(t.Silence)
}

// alarm fires when the passing of time may call for a step. It is nil if it cannot.
func (a *Agent) alarm() <-chan time.Time {
	times := []time.Time{a.notBefore, a.began.Add(startPatience)}
	if t := a.record.Trial; t != nil && !a.lostAt.IsZero() {
		times = append(times, a.lostAt.Add(t.silence()))
	}
	var soonest time.Duration
	for _, at := range times {
		if wait := time.Until(at) + time.Millisecond; wait > 0 && (soonest == 0 || wait < soonest) {
			soonest = wait
		}
	}
	if soonest == 0 {
		return nil
	}
	return time.After(soonest)
}

// publish tells the cluster and the daemon how things stand.
func (a *Agent) publish(hasWork bool) {
	r := a.record
	standing := standing{
		environment: a.environment, release: r.Current, swaps: a.swaps, loaded: a.loaded, stalled: !a.loaded && a.obstacle != "",
		onTrial: r.Trial != nil, judging: r.Trial != nil && r.Trial.Judging,
	}
	if isSet(r.Refused) {
		standing.refusal = deploy.Refusal{Run: r.Refused.Run, Reason: r.Reason, Policy: r.Overridable}
	}
	if a.obstacle != "" && a.refused && a.postponed.Run > standing.refusal.Run {
		standing.refusal = deploy.Refusal{Run: a.postponed.Run, Reason: a.obstacle}
	}
	posted := a.reporter.set(standing)
	starting := (a.inbox.peek().order == nil || !posted) && (a.lostAt.IsZero() || time.Since(a.began) < startPatience)

	status := report.Deployment{Environment: a.environment, Run: r.Current.Run, Revision: string(r.Current.Revision), Trial: r.Trial != nil}
	switch {
	case a.obstacle != "":
		status.Note = describe(a.postponed) + " is not in force: " + a.obstacle
	case isSet(r.PassedOver):
		status.Note = "the cluster has the older " + describe(r.PassedOver) + ", as after a restore; the next deploy takes effect"
	case isSet(r.Refused):
		status.Note = describe(r.Refused) + " was refused: " + r.Reason
	}
	a.mu.Lock()
	changed := a.status != status || a.busy != (hasWork || starting)
	a.status, a.busy = status, hasWork || starting
	a.mu.Unlock()
	if changed {
		a.Host.Wake()
	}
}
