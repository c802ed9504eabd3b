package cluster

// Labels gives those that the cluster has recorded for the node, and a channel that is closed when they may have changed.
// A node that is no longer a member keeps its last.
func (n *Node) Labels() (labels map[string]string, changed <-chan struct{}) {
	if n.member == nil {
		return nil, nil
	}
	d, changed := n.member.current()
	return d.Node.Labels, changed
}

// Membership differs each time that a node joins a cluster.
func (n *Node) Membership() string {
	d, _ := n.member.current()
	return d.Node.Key
}
