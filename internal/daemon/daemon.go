package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/api/control"
	"tend/internal/cluster"
	"tend/internal/deploy/agent"
	"tend/internal/engine"
	"tend/internal/host/durable"
	"tend/internal/host/footprint"
	"tend/internal/host/watch"
	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/plugin"
	"tend/internal/policy"
)

// daemon is a session that lasts: it reloads its program, and answers on the control socket.
type daemon struct {
	*session
	node   *cluster.Node
	office *office
	// agent is nil in a node with a program of its own, and so is policies.
	agent    *agent.Agent
	policies *policy.Set
	runtime  *lang.Runtime
	sources  *sourceWatch
	// rejected is the last edit, if it was refused. It stays subscribed, since a change to its inputs may mend it.
	rejected *program
	holds    holdLog

	history chronicle
	pauses  pausing
	summary summarising
	feeds   feeding
	memory  *footprint.Keeper

	// busy is set while the loop knows of something that the engine has not been told yet.
	busy     atomic.Bool
	requests chan convergenceWait
	waits    []convergenceWait
	// calls and deployed are the agent's ways to the loop.
	calls      chan func()
	deployed   chan struct{}
	relabelled <-chan struct{}
	// idle is set in a daemon with neither a program nor a cluster.
	idle bool
	// announce is set until the program that was loaded last has converged.
	announce bool
	// events counts the engine's events, and flushedAt is that count when the hub was last flushed for a wait, or -1.
	events    atomic.Int64
	flushedAt int64
	scratch   string

	factsMu     sync.Mutex
	facts       report.Daemon
	diagnostics diag.List
}

type convergenceWait struct {
	abandoned <-chan struct{}
	converged chan struct{}
}

// Run keeps the host converged until ctx ends. Each signal on reload loads the program again.
// Faults in the program at the start come as a diag.List.
func Run(ctx context.Context, options Options, reload <-chan os.Signal) error {
	systemd, stop := supervised()
	defer stop()
	defer context.AfterFunc(ctx, func() { systemd.say("STOPPING=1") })()
	for {
		// The second start joins again, or says why it cannot.
		if err := run(ctx, options, reload, systemd); !errors.Is(err, errOutdated) {
			return ignoreInterruption(err)
		}
	}
}

func run(ctx context.Context, options Options, reload <-chan os.Signal, systemd *supervisor) (err error) {
	options.Hub = watch.New(options.Log)
	defer options.Hub.Close()
	options.Plugins = plugin.NewHost(options.Log)
	defer options.Plugins.Close()
	for _, kind := range options.Kinds.Kinds() {
		if kind.Feed != nil {
			options.Hub.Prefer(kind.Feed)
		}
	}
	d := &daemon{
		session: newSession(&options), runtime: lang.New(options.Config), sources: newSourceWatch(options.Hub),
		requests: make(chan convergenceWait), calls: make(chan func()), deployed: make(chan struct{}, 1),
	}
	d.facts = report.Daemon{Node: options.Name, PID: os.Getpid(), Program: options.Path, StartedAt: time.Now()}
	defer d.sources.close()
	compiled, err := d.firstProgram(ctx)
	if err != nil {
		return err
	}
	store, err := options.openStore()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	joined := systemd.joining()
	d.node, err = options.startNode(ctx)
	if joined(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.node.Close()) }()
	if d.dormant.Load() && !d.node.IsMember() {
		if !d.MayIdle {
			return errNoProgram
		}
		d.idle = true
		d.Log.Warn("there is nothing to do: set program or join-file in the config file, and restart")
	}
	// Joining may have changed the labels.
	if d.takeLabels() {
		if compiled, err = compile(ctx, d.runtime, d.path); err != nil {
			return err
		}
	}
	if !d.idle {
		if err := d.makeAgent(); err != nil {
			return err
		}
	}

	stopEarly, err := startParts(ctx, d.openHistory, d.loadPauses, d.prepareFeeds)
	if err != nil {
		return err
	}
	defer stopEarly()

	d.memory = footprint.Keep()
	defer d.memory.Close()
	config := options.engineConfig(store)
	config.OnEvent, config.OnRest, d.scratch = d.onEvent, d.memory.Stir, store.LockPath()
	d.Log.Info("starting", "program", d.programName(), "node", options.Name, "state", options.StateDir)
	if err := d.start(ctx, compiled, config); err != nil {
		return err
	}
	defer d.stop()
	d.loaded()
	if d.office, err = d.openOffice(); err != nil {
		return err
	}
	defer d.office.close()
	defer d.follow(ctx)()
	stopLate, err := startParts(ctx, d.followPauses, d.startSummaries, d.startFeeds, d.openConsole)
	if err != nil {
		return err
	}
	defer stopLate()
	stopServing, err := control.Serve(options.StateDir, d)
	if err != nil {
		return err
	}
	defer stopServing()
	ctx, release := d.untilHandedOver(ctx)
	defer release()
	systemd.engine.Store(d.engine)
	defer systemd.engine.Store(nil)
	systemd.say("READY=1\nSTATUS=program: " + d.programName())
	return d.loop(ctx, reload)
}

// firstProgram compiles the node's own program, or else an empty one, which stands until the agent has another.
func (d *daemon) firstProgram(ctx context.Context) (*lang.Program, error) {
	if d.Path == "" {
		if d.Cluster.Alone(d.StateDir) && !d.MayIdle {
			return nil, errNoProgram
		}
		if err := writeEmptyProgram(d.StateDir); err != nil {
			return nil, err
		}
		d.path, d.sources.fixed = emptyProgramPath(d.StateDir), true
		d.dormant.Store(true)
	} else if entry, err := filepath.Abs(d.Path); err == nil {
		d.sources.watch([]string{entry, filepath.Join(entry, "main.tend")})
	}
	compiled, err := compile(ctx, d.runtime, d.path)
	if err == nil {
		d.sources.follow(compiled.Files(), d.facts.StartedAt)
	}
	return compiled, err
}

func (d *daemon) programName() string {
	if d.idle {
		return "none"
	}
	return cmp.Or(d.Path, "from deploys")
}

func ignoreInterruption(err error) error {
	if errors.Is(err, ErrInterrupted) {
		return nil
	}
	return err
}

func (d *daemon) loop(ctx context.Context, reload <-chan os.Signal) error {
	for {
		d.summary.Stir()
		d.memory.Stir()
		converged := d.whenConverged()
		d.busy.Store(d.running.Load().evaluation.Busy())
		select {
		case <-ctx.Done():
			return nil
		case <-d.node.Outdated():
			return errOutdated
		case <-d.wake:
			d.busy.Store(true)
			d.advance(ctx)
		case <-d.holds.due:
			d.reviewHolds()
		case call := <-d.calls:
			d.busy.Store(true)
			call()
		case <-d.deployed:
		case <-d.relabelled:
			if d.takeLabels() {
				d.Log.Info("the node's labels have changed")
				d.sources.force()
			}
		case <-reload:
			if d.sources.force(); d.agent != nil {
				d.agent.Reconsider()
			}
		case <-d.sources.due:
			d.busy.Store(true)
			d.reload(ctx)
		case wait := <-d.requests:
			d.waits = append(slices.DeleteFunc(d.waits, convergenceWait.isAbandoned), wait)
			d.flushedAt = -1
		case <-converged:
			d.converged()
		}
	}
}

func (d *daemon) advance(ctx context.Context) {
	d.react(ctx)
	d.holds.changed(d.running.Load())
}

func (d *daemon) reviewHolds() {
	p := d.running.Load()
	if d.holds.update(d.Log, p); d.agent != nil {
		d.agent.Notice(p.catalog.Troubled())
	}
}

// whenConverged is nil while nobody cares, and while the loop itself knows better.
func (d *daemon) whenConverged() <-chan struct{} {
	p := d.running.Load()
	if len(d.waits) == 0 && !d.announce || p.catalog.Troubled() || p.evaluation.Busy() || d.sources.isPending() || d.isDeploying() {
		return nil
	}
	if d.dormant.Load() {
		reached := make(chan struct{})
		close(reached)
		return reached
	}
	return d.engine.When(engine.Converged)
}

func (d *daemon) converged() {
	if d.hasMail() || d.sources.isPending() || d.isDeploying() {
		return
	}
	// A change, even tend's own, may still be on its way to a resource that watches it.
	if events := d.events.Load(); events != d.flushedAt {
		d.flushedAt = events
		d.Hub.Flush(d.scratch)
		return
	}
	if d.announce {
		d.announce = false
		d.Log.Info("converged", "resources", d.engine.Progress().Total, "took", time.Since(d.facts.LoadedAt).Round(100*time.Microsecond))
		d.markConverged()
		d.feeds.ready.Store(true)
	}
	for _, wait := range d.waits {
		close(wait.converged)
	}
	d.waits = nil
}

func (d *daemon) markConverged() {
	if d.ConvergedFile == "" || d.dormant.Load() {
		return
	}
	err := durable.Create(d.ConvergedFile, []byte(time.Now().UTC().Format(time.RFC3339)+"\n"), 0o644)
	if err != nil && !errors.Is(err, os.ErrExist) {
		d.Log.Warn("cannot create the file that marks convergence", "error", err)
	}
}

func (w convergenceWait) isAbandoned() bool {
	select {
	case <-w.abandoned:
		return true
	default:
		return false
	}
}

// Status reports at once.
func (d *daemon) Status() report.Report {
	d.memory.Stir()
	unsettled := d.hasMail() || d.sources.isPending() || d.busy.Load()
	r := d.report()
	if d.agent != nil {
		deployment, busy := d.agent.Status()
		r.Deployment, unsettled = &deployment, unsettled || busy
	}
	r.Converged = r.Converged && !unsettled
	if r.Cluster = d.node.Footing(); r.Cluster != nil {
		r.Cluster.Warnings = append(r.Cluster.Warnings, d.office.warnings()...)
	}
	r.Warnings = slices.Concat(d.historyWarnings(), d.feedWarnings(), d.consoleWarnings())
	watches := d.Hub.Stats()

	d.factsMu.Lock()
	defer d.factsMu.Unlock()
	r.Daemon, r.Diagnostics = new(d.facts), d.diagnostics.Flat()
	r.Daemon.Goroutines, r.Daemon.Watches, r.Daemon.Polled = runtime.NumGoroutine(), watches.Watches, watches.Polled
	return r
}

// AwaitConverged reports once the daemon has converged, or once ctx ends.
func (d *daemon) AwaitConverged(ctx context.Context) report.Report {
	wait := convergenceWait{abandoned: ctx.Done(), converged: make(chan struct{})}
	select {
	case d.requests <- wait:
	case <-ctx.Done():
	}
	select {
	case <-wait.converged:
		d.node.AwaitContact(ctx)
		// A routine check may have begun since, which does not unsay it.
		r := d.Status()
		r.Converged = true
		return r
	case <-ctx.Done():
		return d.Status()
	}
}

// Confirm lets a held-back removal go ahead.
func (d *daemon) Confirm() int {
	released := d.engine.Confirm()
	if released > 0 {
		d.Log.Info("mass removal confirmed", "resources", released)
		d.record(history.Event{Type: history.Decision, Action: "confirm", Subject: "the removal of " + report.Plural(released, "resource")})
	}
	return released
}
