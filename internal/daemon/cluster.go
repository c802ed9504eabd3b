package daemon

import (
	"context"
	"errors"
	"maps"
	"path/filepath"

	"tend/cluster"
	"tend/internal/durable"
	"tend/internal/fleet"
	"tend/internal/state"
	"tend/lang"
)

var (
	// errOutdated ends a daemon that has found that its node was removed while it was off.
	errOutdated  = errors.New("the node has been removed")
	errNoProgram = errors.New("name a program to run; only a node in a cluster can do without")
)

// startNode takes up this node's part in its cluster, and fills in the link to it.
func (o *Options) startNode(ctx context.Context) (*cluster.Node, error) {
	config := o.Cluster
	config.StateDir, config.Name, config.Labels, config.Log = o.StateDir, o.Name, o.OwnLabels, o.Log
	config.Lasting, config.ReadOnly = o.Hub != nil, o.ReadOnly || o.Audit
	node, err := cluster.Start(ctx, config)
	if err != nil && ctx.Err() != nil {
		return nil, ErrInterrupted
	} else if err == nil {
		*o.Fleet = node.Link()
	}
	return node, err
}

// relabel compiles the program again if joining has changed the node's labels.
func (d *daemon) relabel(ctx context.Context, compiled *lang.Program) (*lang.Program, error) {
	identity, err := cluster.Identify(d.StateDir, d.OwnLabels)
	if err != nil || maps.Equal(identity.Labels, d.Labels) {
		return compiled, err
	}
	d.Labels = identity.Labels
	d.runtime = lang.New(d.Config)
	return compile(ctx, d.runtime, d.Path)
}

// emptyProgram writes the program of a node that has none.
func emptyProgram(stateDir string) (path string, err error) {
	path = filepath.Join(stateDir, "nothing.tend")
	if err := durable.MakeFolder(stateDir); err != nil {
		return "", err
	}
	return path, durable.Write(path, []byte("# Nothing is deployed.\n"), 0o600)
}

// noRecords stands in for the store while nothing is deployed, so that what an earlier program did is neither undone nor forgotten.
func noRecords(stateDir string) (*state.Store, error) {
	return state.Peek(filepath.Join(stateDir, "nothing"))
}

// Admin gives the commands to the cluster.
func (d *daemon) Admin() fleet.Admin { return d.node.Admin() }
