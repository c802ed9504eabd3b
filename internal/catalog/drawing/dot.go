package drawing

import (
	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/encoding"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/iterator"

	"tend/internal/base/graph"
	"tend/resource"
)

// DOT gives the graph in Graphviz's language. Inferred edges are dashed, and those that refresh are bold.
func (g Graph) DOT() ([]byte, error) {
	var drawn graph.Graph[resource.ID, *Node, Edge]
	for i := range g.Nodes {
		node, _ := drawn.Add(g.Nodes[i].ID)
		node.Value = &g.Nodes[i]
	}
	for _, described := range g.Edges {
		edge, _ := drawn.Link(drawn.Node(described.From), drawn.Node(described.To))
		edge.Value = described
	}
	return dot.Marshal(dotGraph{drawn.Directed(), &drawn}, "tend", "", "  ")
}

// dotGraph gives nodes and edges their names and looks.
type dotGraph struct {
	gonum.Directed
	drawn *graph.Graph[resource.ID, *Node, Edge]
}

func (g dotGraph) Nodes() gonum.Nodes        { return g.named(g.Directed.Nodes()) }
func (g dotGraph) From(id int64) gonum.Nodes { return g.named(g.Directed.From(id)) }

func (g dotGraph) named(bare gonum.Nodes) gonum.Nodes {
	nodes := gonum.NodesOf(bare)
	for i, node := range nodes {
		nodes[i] = dotNode{node, g.drawn.Nodes()[node.ID()].Value}
	}
	return iterator.NewOrderedNodes(nodes)
}

func (g dotGraph) Edge(from, to int64) gonum.Edge {
	nodes := g.drawn.Nodes()
	if edge := g.drawn.Edge(nodes[from], nodes[to]); edge != nil {
		return dotEdge{g.Directed.Edge(from, to), edge.Value}
	}
	return nil
}

type dotNode struct {
	gonum.Node
	described *Node
}

func (n dotNode) DOTID() string { return n.described.String() }

func (n dotNode) Attributes() []encoding.Attribute {
	attributes := []encoding.Attribute{{Key: "shape", Value: "box"}}
	if n.described.Role != "resource" {
		attributes[0].Value = "ellipse"
	}
	if n.described.Held != "" {
		attributes = append(attributes, encoding.Attribute{Key: "style", Value: "dotted"})
	}
	return attributes
}

type dotEdge struct {
	gonum.Edge
	described Edge
}

func (e dotEdge) Attributes() []encoding.Attribute {
	switch {
	case e.described.Refresh:
		return []encoding.Attribute{{Key: "style", Value: "bold"}, {Key: "label", Value: "refresh"}}
	case e.described.Inferred:
		return []encoding.Attribute{{Key: "style", Value: "dashed"}}
	}
	return nil
}
