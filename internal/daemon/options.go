// Package daemon wires a session to the cluster, the history and the API, for one pass or for good.
// Each part with a life of its own is a package beneath this one.
package daemon

import (
	"log/slog"
	"time"

	"tend/internal/base/style"
	"tend/internal/cluster"
	"tend/internal/daemon/office"
	"tend/internal/daemon/pauses"
	"tend/internal/daemon/session"
	"tend/internal/engine"
	"tend/internal/host/state"
	"tend/internal/lang"
	"tend/internal/observe/feeds"
	"tend/internal/observe/history"
)

// Options is what every way of using a program needs.
type Options struct {
	// Path is the program's file or folder. A daemon in a cluster may have none.
	Path string
	// Origin tells the program from others that use the state folder. It is empty if Path is.
	Origin string
	// Config's Hub and ReadOnly are set here, to suit the command.
	lang.Config
	// OwnLabels are those of the flags. In Config, the cluster's override them.
	OwnLabels map[string]string
	// Cluster has the cluster's own settings. Those that the other options imply are set here.
	Cluster cluster.Config
	// APICertificate and APIKey, if set, are the PEM files of the operator's own certificate for the API.
	APICertificate, APIKey string
	Log                    *slog.Logger
	// Style is for diagnostics in the log.
	Style style.Style

	// Signers, if set, is the file of the keys of which one must have signed a revision.
	Signers string

	// MayIdle keeps a daemon with no program and no cluster running.
	MayIdle bool
	// ConvergedFile, if set, is created once a program has first converged.
	ConvergedFile string

	History history.Retention
	Feeds   feeds.Options
	Console office.ConsoleOptions

	Audit        bool
	Jobs         int
	Resync       time.Duration
	RemovalLimit int
}

func (o *Options) engineConfig(store *state.Store) engine.Config {
	return engine.Config{
		Kinds: o.Plugins.Undoing(o.Kinds, store.KindDir), Store: store, Log: o.Log, Hub: o.Hub, Fleet: o.Fleet, DryRun: o.ReadOnly,
		Audit: o.Audit, Jobs: o.Jobs, Resync: o.Resync, RemovalLimit: o.RemovalLimit, Program: o.Origin,
	}
}

func (o *Options) sessionConfig() session.Config {
	return session.Config{Config: o.Config, Path: o.Path, Audit: o.Audit, Log: o.Log}
}

func (o *Options) historyConfig() history.Config {
	return history.Config{StateDir: o.StateDir, Node: o.Name, Retention: o.History, Log: o.Log}
}

func (o *Options) homeOfPauses(node *cluster.Node) pauses.Home {
	return pauses.Home{Name: o.Name, StateDir: o.StateDir, Node: node, Alone: o.Cluster.Alone(o.StateDir)}
}

func (o *Options) openStore() (*state.Store, error) {
	switch {
	case o.ReadOnly:
		return state.Peek(o.StateDir)
	case o.Audit:
		return state.Reserve(o.StateDir)
	}
	return state.Open(o.StateDir, o.Log)
}
