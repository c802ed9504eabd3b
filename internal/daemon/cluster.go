package daemon

import (
	"context"
	"errors"
	"path/filepath"

	"tend/internal/cluster"
	"tend/internal/host/durable"
	"tend/internal/model/fleet"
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

func emptyProgramPath(stateDir string) string { return filepath.Join(stateDir, "nothing.tend") }

// writeEmptyProgram makes the program of a node that has none.
func writeEmptyProgram(stateDir string) error {
	if err := durable.MakeFolder(stateDir); err != nil {
		return err
	}
	return durable.Write(emptyProgramPath(stateDir), []byte("# Nothing is deployed.\n"), 0o600)
}

// Admin gives the commands to the cluster.
func (d *daemon) Admin() fleet.Admin { return d.node.Admin() }
