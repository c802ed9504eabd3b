package puppet

import "slices"

// refreshed gives the nodes that a refresh may reach, directly or through a container.
func (m *model) refreshed() map[*node]bool {
	return m.spread(func(_, to *node) *node { return to })
}

// refreshing gives the nodes whose change may refresh another.
func (m *model) refreshing() map[*node]bool {
	return m.spread(func(from, _ *node) *node { return from })
}

// spread marks one end of each refreshing link, and all that it contains.
func (m *model) spread(pick func(from, to *node) *node) map[*node]bool {
	marked := map[*node]bool{}
	var mark func(*node)
	mark = func(n *node) {
		if !marked[n] {
			marked[n] = true
			for _, child := range n.children {
				mark(child)
			}
		}
	}
	for _, n := range m.nodes {
		for _, l := range n.links {
			if l.refreshes {
				mark(pick(l.ends(n)))
			}
		}
	}
	return marked
}

// markRelays finds the anchors and untranslated resources through which Puppet may pass a refresh.
func (m *model) markRelays() {
	deaf := []string{"file", "concat_file", "concat_fragment", "user", "group", "host", "cron", "file_line", "ssh_authorized_key", "yumrepo", "tidy", "filebucket", "schedule", "resources"}
	refreshed, refreshing := m.refreshed(), m.refreshing()
	for _, n := range m.nodes {
		noop, _ := scalar(n.Parameters["noop"])
		n.relays = (n.role == anchor || n.role == untranslated) && refreshed[n] && refreshing[n] && noop != "true" && !slices.ContainsFunc(deaf, n.is)
	}
}
