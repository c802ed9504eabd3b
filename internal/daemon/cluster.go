package daemon

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"

	"tend/internal/cluster"
	"tend/internal/daemon/program"
	"tend/internal/host/durable"
	"tend/internal/host/salvage"
	"tend/internal/host/state"
	"tend/internal/lang"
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
		return nil, program.ErrInterrupted
	} else if err == nil {
		*o.Fleet = node.Link()
	}
	return node, err
}

func emptyProgramPath(stateDir string) string { return filepath.Join(stateDir, "nothing.tend") }

// writeEmptyProgram makes the program of a node that has none.
func writeEmptyProgram(stateDir string) error {
	const text = "# Nothing is deployed.\n"
	if err := state.Prepare(stateDir); err != nil {
		return err
	}
	path := emptyProgramPath(stateDir)
	// A disk that is full or read-only must not keep a node from running what it has.
	if found, _ := durable.Read(path); string(found) == text {
		return nil
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		if _, err := salvage.SetAside(stateDir, filepath.Base(path)+" could not be used (it is not a file); it is made anew", path); err != nil {
			return err
		}
	}
	return durable.Write(path, []byte(text), 0o600)
}

// nodeLabels gives the node's own labels overridden by those that the cluster has recorded, and the latter alone.
func (d *daemon) nodeLabels() (all, recorded map[string]string, changed <-chan struct{}) {
	recorded, changed = d.node.Labels()
	all = map[string]string{}
	maps.Copy(all, d.OwnLabels)
	maps.Copy(all, recorded)
	return all, recorded, changed
}

// takeLabels reports whether the node's labels have changed. Programs that are compiled from now on see the new ones.
func (d *daemon) takeLabels() (changed bool) {
	var labels map[string]string
	if labels, _, d.relabelled = d.nodeLabels(); maps.Equal(labels, d.labels()) {
		return false
	}
	d.presentLabels.Store(&labels)
	d.runtime = lang.New(d.presentConfig())
	return true
}

// labels gives the node's, which an admin may have changed since the start. It may be called from any goroutine.
func (d *daemon) labels() map[string]string { return *d.presentLabels.Load() }

func (d *daemon) presentConfig() lang.Config {
	config := d.Config
	config.Labels = d.labels()
	return config
}
