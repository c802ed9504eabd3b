package api

import (
	"context"
	"slices"
	"strings"

	"tend/engine/resource"
	"tend/internal/diag"
	"tend/internal/drawing"
	"tend/internal/history"
	"tend/internal/insight"
	"tend/internal/report"
)

// withheld stands for a text that may quote a file or a command's output.
const withheld = "(only approvers and admins see the text)"

// veiled is a node as those see it who may not see what is on it: which fields changed, but no values, diffs or errors.
// It changes copies, since a node may hand out what it keeps.
type veiled struct{ insight.Node }

func veilText(text string) string {
	if text == "" {
		return ""
	}
	return withheld
}

func veilEach[T any](items []T, veil func(T) T) []T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = veil(item)
	}
	return items
}

func veilChange(change report.Change) report.Change { return report.Change{Field: change.Field} }

func veilFault(fault diag.Flat) diag.Flat {
	return diag.Flat{Position: fault.Position, Message: withheld}
}

func veilResource(r report.Resource) report.Resource {
	// A blocked resource only names the one that it waits for.
	if r.Changes = veilEach(r.Changes, veilChange); r.Outcome != report.Blocked {
		r.Error = veilText(r.Error)
	}
	return r
}

func veilEvent(event history.Event) history.Event {
	event.Changes, event.Error = veilEach(event.Changes, veilChange), veilText(event.Error)
	if event.Writer != nil {
		event.Writer = new(*event.Writer)
		event.Writer.Command, _, _ = strings.Cut(event.Writer.Command, " ")
	}
	return event
}

func (v veiled) Events(ctx context.Context, query history.Query) (history.Page, error) {
	page, err := v.Node.Events(ctx, query)
	page.Events = veilEach(page.Events, veilEvent)
	return page, err
}

func (v veiled) Follow(ctx context.Context, query history.Query, each func(history.Event) error) error {
	return v.Node.Follow(ctx, query, func(event history.Event) error { return each(veilEvent(event)) })
}

func (v veiled) Report(ctx context.Context) (report.Report, error) {
	r, err := v.Node.Report(ctx)
	r.Resources, r.Diagnostics = veilEach(r.Resources, veilResource), veilEach(r.Diagnostics, veilFault)
	r.Holds = veilEach(r.Holds, func(hold report.Hold) report.Hold {
		hold.Flat = veilFault(hold.Flat)
		return hold
	})
	return r, err
}

func (v veiled) Graph(ctx context.Context) (drawing.Graph, error) {
	graph, err := v.Node.Graph(ctx)
	graph.Nodes = veilEach(graph.Nodes, func(node drawing.Node) drawing.Node {
		node.Held = veilText(node.Held)
		return node
	})
	return graph, err
}

func (v veiled) Why(ctx context.Context, id resource.ID) (insight.Explanation, error) {
	why, err := v.Node.Why(ctx, id)
	why.Resource, why.Events = veilResource(why.Resource), veilEach(why.Events, veilEvent)
	return why, err
}
