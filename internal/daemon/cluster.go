package daemon

import (
	"context"

	"tend/cluster"
)

// startNode takes up this node's part in its cluster, and fills in the link to it.
func (o *Options) startNode(ctx context.Context) (*cluster.Node, error) {
	config := o.Cluster
	config.StateDir, config.Name, config.Labels, config.Log = o.StateDir, o.Name, o.Labels, o.Log
	config.Lasting, config.ReadOnly = o.Hub != nil, o.ReadOnly || o.Audit
	node, err := cluster.Start(ctx, config)
	if err == nil {
		*o.Fleet = node.Link()
	}
	return node, err
}
