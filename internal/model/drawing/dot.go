package drawing

import (
	"gonum.org/v1/gonum/graph/encoding"
	"gonum.org/v1/gonum/graph/encoding/dot"
	"gonum.org/v1/gonum/graph/simple"

	"tend/resource"
)

// DOT gives the graph in Graphviz's language. Inferred edges are dashed, and those that refresh are bold.
func (g Graph) DOT() ([]byte, error) {
	directed := simple.NewDirectedGraph()
	nodes := make(map[resource.ID]dotNode, len(g.Nodes))
	for i := range g.Nodes {
		node := dotNode{simple.Node(i), &g.Nodes[i]}
		nodes[node.described.ID] = node
		directed.AddNode(node)
	}
	for _, edge := range g.Edges {
		directed.SetEdge(dotEdge{simple.Edge{F: nodes[edge.From], T: nodes[edge.To]}, edge})
	}
	return dot.Marshal(directed, "tend", "", "  ")
}

type dotNode struct {
	simple.Node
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
	simple.Edge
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
