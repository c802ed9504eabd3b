package api

import (
	"context"
	"slices"
	"strings"

	"tend/internal/api/access"
	"tend/internal/catalog/drawing"
	"tend/internal/model/deploy"
	"tend/internal/model/diag"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/resource"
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

func veilWriter(writer history.Writer) history.Writer {
	writer.Command, _, _ = strings.Cut(writer.Command, " ")
	writer.Among = veilEach(writer.Among, veilWriter)
	return writer
}

// veilEvent drops the hash too, against which a short value could be guessed.
func veilEvent(event history.Event) history.Event {
	event.Changes, event.Error, event.Hash = veilEach(event.Changes, veilChange), veilText(event.Error), ""
	// The reason for a rollback quotes what failed.
	if event.Type == history.Reload {
		event.Reason = veilText(event.Reason)
	}
	if event.Writer != nil {
		event.Writer = new(veilWriter(*event.Writer))
	}
	return event
}

// keepToNode leaves only the verb of a decision that may be about another environment, as a voter's are.
func keepToNode(event history.Event) history.Event {
	aboutItsPauses := event.Cause != "cluster" && slices.Contains([]string{"pause", "resume", "expire", "take pause", "lift pause"}, event.Action)
	if event.Type != history.Decision || aboutItsPauses {
		return event
	}
	return history.Event{
		Seq: event.Seq, Time: event.Time, Node: event.Node, Type: event.Type, Action: event.Action,
		Subject: "(only a token for all environments sees the rest)",
	}
}

// edited is a node whose events are changed on their way out.
type edited struct {
	insight.Node
	edit func(history.Event) history.Event
}

func (e edited) Events(ctx context.Context, query history.Query) (history.Page, error) {
	page, err := e.Node.Events(ctx, query)
	page.Events = veilEach(page.Events, e.edit)
	return page, err
}

func (e edited) Follow(ctx context.Context, query history.Query, each func(history.Event) error) error {
	return e.Node.Follow(ctx, query, func(event history.Event) error { return each(e.edit(event)) })
}

func (e edited) Why(ctx context.Context, id resource.ID) (insight.Explanation, error) {
	why, err := e.Node.Why(ctx, id)
	why.Events = veilEach(why.Events, e.edit)
	return why, err
}

func (v veiled) Report(ctx context.Context) (report.Report, error) {
	return veilReport(v.Node.Report(ctx))
}

func (v veiled) Brief(ctx context.Context) (report.Report, error) {
	return veilReport(v.Node.Brief(ctx))
}

func veilReport(r report.Report, err error) (report.Report, error) {
	if r.Deployment != nil {
		r.Deployment = new(*r.Deployment)
		r.Deployment.Note = veilText(r.Deployment.Note)
	}
	r.Resources, r.Diagnostics = veilEach(r.Resources, veilResource), veilEach(r.Diagnostics, veilFault)
	r.Holds = veilEach(r.Holds, func(hold report.Hold) report.Hold {
		hold.Flat = veilFault(hold.Flat)
		return hold
	})
	return r, err
}

// Verify keeps the newest hash back, as veilEvent does.
func (v veiled) Verify(ctx context.Context) (history.Verification, error) {
	result, err := v.Node.Verify(ctx)
	result.Head = ""
	return result, err
}

// veilNode gives a node's part in deploys as the caller may see it.
func veilNode(caller access.Grant, node deploy.Node) deploy.Node {
	if node.Report == nil || caller.MayIn(access.SeeEffects, node.Environment) {
		return node
	}
	node.Report = new(*node.Report)
	node.Report.Troubles = veilEach(node.Report.Troubles, func(trouble deploy.Trouble) deploy.Trouble {
		// A hold's key quotes its message.
		trouble.Key, trouble.Message = "", veilText(trouble.Message)
		return trouble
	})
	if refusal := node.Report.Refusal; refusal != nil {
		node.Report.Refusal = &deploy.Refusal{Run: refusal.Run, Policy: refusal.Policy, Reason: veilText(refusal.Reason)}
	}
	return node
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
	if why.Resource = veilResource(why.Resource); why.Blocker != nil {
		why.Blocker = new(veilResource(*why.Blocker))
	}
	return why, err
}
