// Package drawing describes a program's graph for other tools, as JSON and as DOT.
package drawing

import (
	"cmp"
	"slices"

	"tend/internal/catalog"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/resource"
)

// Graph is a program's resources and edges. It shows no fields, and so no secrets.
type Graph struct {
	Version int `json:"version"`
	// Nodes are in an order that the edges allow.
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// Node is a resource, or the start or end of a component instance.
type Node struct {
	resource.ID
	// Role is "resource", "start" or "end".
	Role   string        `json:"role"`
	Source diag.Position `json:"source"`
	Within resource.ID   `json:"within,omitzero"`
	// Exporter names the nodes that a collected resource came from.
	Exporter string `json:"exporter,omitempty"`
	// Held says why the node is held.
	Held string `json:"held,omitempty"`
}

// Edge orders two nodes.
type Edge struct {
	From     resource.ID `json:"from"`
	To       resource.ID `json:"to"`
	Refresh  bool        `json:"refresh"`
	Inferred bool        `json:"inferred"`
}

// Of describes a catalog's graph.
func Of(c *catalog.Catalog) Graph {
	g := Graph{Version: report.Version, Nodes: []Node{}, Edges: []Edge{}}
	for _, vertex := range c.Graph().Sorted() {
		declared := c.Declaration(vertex.Key)
		node := Node{ID: vertex.Key, Role: "resource", Source: declared.Span.Position(), Exporter: declared.Exporter}
		if _, isEnd := desired.Instance(vertex.Key); isEnd {
			node.Role = "end"
		} else if declared.Component {
			node.Role = "start"
		}
		if declared.Within != nil {
			node.Within = declared.Within.ID
		}
		if vertex.Value.Hold != nil {
			node.Held = vertex.Value.Hold.String()
		}
		g.Nodes = append(g.Nodes, node)
		for _, edge := range vertex.Out() {
			g.Edges = append(g.Edges, Edge{From: vertex.Key, To: edge.To.Key, Refresh: edge.Value.Refresh, Inferred: edge.Value.Inferred})
		}
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int { return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To)) })
	return g
}
