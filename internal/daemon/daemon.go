package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/api"
	"tend/internal/api/control"
	"tend/internal/base/release"
	"tend/internal/cluster"
	"tend/internal/daemon/chronicle"
	"tend/internal/daemon/office"
	"tend/internal/daemon/pauses"
	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/daemon/sources"
	"tend/internal/daemon/supervisor"
	"tend/internal/deploy/agent"
	"tend/internal/host/footprint"
	"tend/internal/host/state"
	"tend/internal/host/watch"
	"tend/internal/lang"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/internal/observe/feeds"
	"tend/internal/observe/overview"
	"tend/internal/observe/summary"
	"tend/internal/plugin"
	"tend/internal/policy"
	"tend/resource"
)

// daemon is a session that lasts: it reloads its program, and answers on the control socket.
type daemon struct {
	*Options
	*session.Session
	node     *cluster.Node
	office   *office.Office
	overview *overview.Overview
	// agent is nil in a node with a program of its own, and so is policies.
	agent    *agent.Agent
	policies *policy.Set
	runtime  *lang.Runtime
	sources  *sources.Watch
	// rejected is the last edit, if it was refused. It stays subscribed, since a change to its inputs may mend it.
	rejected *program.Program
	holds    chronicle.Holds

	history *chronicle.Chronicle
	pauses  *pauses.Keeper
	summary summary.Tracker
	feeds   *feeds.Set
	memory  *footprint.Keeper

	// busy is set while the loop knows of something that the engine has not been told yet.
	busy     atomic.Bool
	requests chan convergenceWait
	waits    []convergenceWait
	// calls and deployed are the agent's ways to the loop.
	calls         chan func()
	deployed      chan struct{}
	relabelled    <-chan struct{}
	presentLabels atomic.Pointer[map[string]string]
	// idle is set in a daemon with neither a program nor a cluster.
	idle bool
	// announce is set until the program that was loaded last has converged.
	announce     bool
	hasConverged atomic.Bool
	// events counts the engine's events, and flushedAt is that count when the hub was last flushed for a wait, or -1.
	events    atomic.Int64
	flushedAt int64
	scratch   string

	factsMu     sync.Mutex
	facts       report.Daemon
	diagnostics diag.List
}

// Run keeps the host converged until ctx ends. Each signal on reload loads the program again.
// Faults in the program at the start come as a diag.List.
func Run(ctx context.Context, options Options, reload <-chan os.Signal) error {
	systemd, stop := supervisor.Find()
	defer stop()
	defer context.AfterFunc(ctx, func() { systemd.Say("STOPPING=1") })()
	for {
		// The second start joins again, or says why it cannot.
		if err := run(ctx, options, reload, systemd); !errors.Is(err, errOutdated) {
			return ignoreInterruption(err)
		}
	}
}

func run(ctx context.Context, options Options, reload <-chan os.Signal, systemd *supervisor.Supervisor) (err error) {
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
		Options: &options, Session: session.New(options.sessionConfig()), runtime: lang.New(options.Config), sources: sources.New(options.Hub),
		requests: make(chan convergenceWait), calls: make(chan func()), deployed: make(chan struct{}, 1),
	}
	d.facts = report.Daemon{Node: options.Name, PID: os.Getpid(), Tend: release.Version(), Program: options.Path, StartedAt: time.Now()}
	d.presentLabels.Store(&options.Labels)
	defer d.sources.Close()
	compiled, err := d.firstProgram(ctx)
	if err != nil {
		return err
	}
	store, err := options.openStore()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	joined := systemd.Joining()
	d.node, err = options.startNode(ctx)
	if joined(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.node.Close()) }()
	if d.Dormant.Load() && !d.node.IsMember() {
		if !d.MayIdle {
			return errNoProgram
		}
		d.idle = true
		d.Log.Warn(idleWarning)
	}
	// Joining may have changed the labels.
	if d.takeLabels() {
		if compiled, err = program.Compile(ctx, d.runtime, d.Source); err != nil {
			return err
		}
	}
	if !d.idle {
		if err := d.makeAgent(); err != nil {
			return err
		}
	}

	return d.serve(ctx, compiled, store, reload, systemd)
}

// serve starts the parts, each after those that it needs, and runs the loop. They stop in the opposite order.
func (d *daemon) serve(ctx context.Context, compiled *lang.Program, store *state.Store, reload <-chan os.Signal, systemd *supervisor.Supervisor) (err error) {
	d.history = chronicle.Open(d.historyConfig(), d.Session, d.sessionConfig())
	defer d.history.Close()
	d.holds = chronicle.Holds{Log: d.Log, Record: d.history.Record}
	d.pauses = pauses.Load(pauses.Config{
		Home: d.homeOfPauses(d.node), Session: d.Session, Log: d.Log, Record: d.history.Record, Changed: d.onPausesChanged,
		Decide: func(ctx context.Context, decision deploy.Decision) error { return d.office.Decide(ctx, decision) },
	})
	d.feeds, err = feeds.Open(d.Feeds, feeds.Node{
		Name: d.Name, StateDir: d.StateDir, StartedAt: d.facts.StartedAt, Log: d.Log, History: d.history, Record: d.history.Record, AWS: d.AWS,
	})
	if err != nil {
		return err
	}
	defer d.feeds.Close()

	d.memory = footprint.Keep()
	defer d.memory.Close()
	config := d.engineConfig(store)
	d.pauses.Brake(&config)
	config.OnEvent, config.OnRest, d.scratch = d.onEvent, d.memory.Stir, store.LockPath()
	d.Log.Info("starting", "program", d.programName(), "node", d.Name, "state", d.StateDir)
	if err := d.Start(ctx, compiled, config); err != nil {
		return err
	}
	defer d.stop()
	d.loaded()
	d.overview = d.newOverview()
	if d.office, err = office.Open(d.officeConfig()); err != nil {
		return err
	}
	defer d.office.Close()
	defer d.follow(ctx)()
	defer d.pauses.Follow(ctx)()
	defer d.startSummaries(ctx)()
	defer d.feeds.Observe(feedProbe{d})()
	defer d.office.OpenConsole(ctx)()
	socket := control.Serve(d.StateDir, d, d.Log)
	defer socket.Close()
	defer d.reviewStateFolder(ctx, store, socket)()
	ctx, letGo := d.untilHandedOver(ctx)
	defer letGo()
	systemd.Vouch(d.Engine)
	defer systemd.Vouch(nil)
	systemd.Say("READY=1\nSTATUS=program: " + d.programName())
	return d.loop(ctx, reload)
}

func (d *daemon) officeConfig() office.Config {
	return office.Config{
		Name: d.Name, StateDir: d.StateDir, Kinds: d.Kinds, Node: d.node, Certificate: d.APICertificate, Key: d.APIKey,
		Console: d.Console, Overview: d.overview, Record: d.history.Record, Log: d.Log,
		Pauses: api.PauseConfig{
			Store: d.node.Store(), InForce: d.pauses.InForce, PauseHere: d.pauses.Pause,
			Canonical: func(id resource.ID) resource.ID { return d.Running().Canonical(id) },
		},
	}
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
		d.Source, d.sources.Fixed = emptyProgramPath(d.StateDir), true
		d.Dormant.Store(true)
	} else if entry, err := filepath.Abs(d.Path); err == nil {
		d.sources.Replace([]string{entry, filepath.Join(entry, "main.tend")})
	}
	compiled, err := program.Compile(ctx, d.runtime, d.Source)
	if err == nil {
		d.sources.Follow(compiled.Files(), d.facts.StartedAt)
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
	if errors.Is(err, program.ErrInterrupted) {
		return nil
	}
	return err
}
