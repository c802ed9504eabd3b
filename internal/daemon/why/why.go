// Package why explains a resource: where it comes from, what it reads, and what it waits for.
package why

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tend/internal/catalog"
	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/model/desired"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/resource"
)

const (
	mostEventsExplained, mostWaitsExplained = 10, 100
	// mostTraced bounds the loop's work for a resource that every round of a long loop declares.
	mostTraced = 100
	// tracePatience is how long an explanation waits for the loop, which may be loading a slow input.
	tracePatience = 3 * time.Second
)

// Explainer has what explanations are drawn from.
type Explainer struct {
	Node    string
	Session *session.Session
	History history.Reader
	// Do has the session's goroutine make a call, and reports whether it did before ctx ended.
	Do func(ctx context.Context, call func()) bool
}

// Why explains a resource. It may be called from any goroutine but the session's.
func (e Explainer) Why(ctx context.Context, id resource.ID) (insight.Explanation, error) {
	id, r := e.Session.Running().Canonical(id), e.Session.Report()
	entry, found := entryOf(r, id)
	if !found {
		return insight.Explanation{}, NoSuchResource(e.Node, e.Session.Running(), id, r)
	}
	why := insight.Explanation{
		Resource: entry, Node: e.Node, Audit: r.Audit, Declarations: []insight.Declaration{}, Through: []insight.Frame{},
		Inputs: []insight.Input{}, WaitsFor: []insight.Prerequisite{}, Events: []history.Event{},
		Pauses: r.Pauses.Where(func(p pause.Pause) bool {
			return p.Covers(id, entry.Tags) || entry.Leaving && entry.Paused && p.Tag != ""
		}),
	}
	if blocker, found := entryOf(r, entry.BlockedBy); found {
		why.Blocker = &blocker
	}
	explain(e.Session.Running(), &why, r)

	patience, cancel := context.WithTimeout(ctx, tracePatience)
	defer cancel()
	if !e.Do(patience, func() { why.Inputs = inputsOf(e.Session.Running(), id) }) {
		why.Gaps = append(why.Gaps, "its inputs are not known, since the daemon is busy evaluating")
	}
	if page, err := e.History.Events(ctx, history.Query{Kind: id.Kind, Name: id.Name, Limit: mostEventsExplained}); err != nil {
		why.Gaps = append(why.Gaps, "its events are not known: "+err.Error())
	} else {
		why.Events = append(why.Events, page.Events...)
	}
	return why, nil
}

func entryOf(r report.Report, id resource.ID) (report.Resource, bool) {
	i, found := slices.BinarySearchFunc(r.Resources, id, func(entry report.Resource, id resource.ID) int { return entry.Compare(id) })
	if !found {
		return report.Resource{}, false
	}
	return r.Resources[i], true
}

// explain adds what the catalog knows. It may be called from any goroutine.
func explain(p *program.Program, why *insight.Explanation, r report.Report) {
	declared, done := p.Look()
	defer done()
	for _, source := range declared.Sources(why.ID) {
		why.Declarations = append(why.Declarations, declarationOf(source))
	}
	if spec, _ := declared.Standing(why.ID); spec != nil && len(why.Declarations) > 0 {
		why.Through, why.Audit = why.Declarations[0].Through, why.Audit || spec.Common.Audit
	}
	for id, link := range predecessors(declared.Graph(), why.ID) {
		entry, _ := entryOf(r, id)
		why.WaitsFor = append(why.WaitsFor, insight.Prerequisite{ID: id, Outcome: entry.Outcome, Paused: entry.Paused, Refresh: link.Refresh, Inferred: link.Inferred})
	}
	rank := func(w insight.Prerequisite) int {
		return slices.Index([]report.Outcome{report.Drifted, report.Pending, report.Blocked, report.Held, report.Failed}, w.Outcome)
	}
	slices.SortFunc(why.WaitsFor, func(a, b insight.Prerequisite) int { return cmp.Or(rank(b)-rank(a), a.Compare(b.ID)) })
	why.MoreWaits = max(len(why.WaitsFor)-mostWaitsExplained, 0)
	why.WaitsFor = why.WaitsFor[:len(why.WaitsFor)-why.MoreWaits]
}

func declarationOf(source catalog.Source) insight.Declaration {
	through := []insight.Frame{}
	for outer := source.Within; outer != nil; outer = outer.Within {
		through = append(through, insight.Frame{ID: outer.ID, Source: outer.Span.Position()})
	}
	slices.Reverse(through)
	return insight.Declaration{Source: source.Span.Position(), Through: through, Exporter: source.Exporter, Retained: source.Retained}
}

// predecessors finds the resources that come directly before id, through the starts and ends of components.
func predecessors(graph *desired.Graph, id resource.ID) map[resource.ID]desired.Link {
	type arrival struct {
		id  resource.ID
		way desired.Link
	}
	found, seen := map[resource.ID]desired.Link{}, map[arrival]bool{}
	for queue := []arrival{{id, desired.Link{Refresh: true, Inferred: true}}}; len(queue) > 0 && graph.Node(id) != nil; queue = queue[1:] {
		for _, edge := range graph.Node(queue[0].id).In() {
			way := desired.Link{Refresh: queue[0].way.Refresh && edge.Value.Refresh, Inferred: queue[0].way.Inferred && edge.Value.Inferred}
			next := arrival{edge.From.Key, way}
			if earlier, known := found[next.id]; known {
				found[next.id] = desired.Link{Refresh: earlier.Refresh || way.Refresh, Inferred: earlier.Inferred && way.Inferred}
			} else if edge.From.Value.Spec != nil {
				found[next.id] = way
			} else if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return found
}

// inputsOf is for the session's goroutine.
func inputsOf(p *program.Program, id resource.ID) []insight.Input {
	inputs, places := []insight.Input{}, map[string]int{}
	sources := p.Catalog.Sources(id)
	for _, source := range sources[:min(len(sources), mostTraced)] {
		for _, dependency := range p.Evaluation.Dependencies(source.Site) {
			if _, known := places[dependency.Input]; !known {
				places[dependency.Input], inputs = len(inputs), append(inputs, insight.Input{Input: dependency.Input})
			}
			if input := &inputs[places[dependency.Input]]; dependency.Field == "" {
				input.Decides = true
			} else if !slices.Contains(input.Fields, dependency.Field) {
				input.Fields = append(input.Fields, dependency.Field)
			}
		}
	}
	return inputs
}
