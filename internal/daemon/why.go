package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tend/internal/catalog"
	"tend/internal/model/deploy"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/model/insight"
	"tend/internal/model/pause"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/resource"
)

const (
	mostEventsExplained, mostWaitsExplained = 10, 100
	// mostTraced bounds the loop's work for a resource that every round of a long loop declares.
	mostTraced = 100
	// tracePatience is how long an explanation waits for the loop, which may be loading a slow input.
	tracePatience = 3 * time.Second
)

// Why explains a resource.
func (d *daemon) Why(ctx context.Context, id resource.ID) (insight.Explanation, error) {
	id, r := d.canonical(id), d.report()
	entry, found := entryOf(r, id)
	if !found {
		return insight.Explanation{}, d.noSuchResource(id, r)
	}
	why := insight.Explanation{
		Resource: entry, Node: d.Name, Audit: r.Audit, Declarations: []insight.Declaration{}, Through: []insight.Frame{},
		Inputs: []insight.Input{}, WaitsFor: []insight.Prerequisite{}, Events: []history.Event{},
		Pauses: r.Pauses.Where(func(p pause.Pause) bool {
			return p.Covers(id, entry.Tags) || entry.Leaving && entry.Paused && p.Tag != ""
		}),
	}
	if blocker, found := entryOf(r, entry.BlockedBy); found {
		why.Blocker = &blocker
	}
	d.running.Load().explain(&why, r)

	patience, cancel := context.WithTimeout(ctx, tracePatience)
	defer cancel()
	if !d.do(patience, func() { why.Inputs = d.running.Load().inputsOf(id) }) {
		why.Gaps = append(why.Gaps, "its inputs are not known, since the daemon is busy evaluating")
	}
	if page, err := d.history.Events(ctx, history.Query{Kind: id.Kind, Name: id.Name, Limit: mostEventsExplained}); err != nil {
		why.Gaps = append(why.Gaps, "its events are not known: "+err.Error())
	} else {
		why.Events = append(why.Events, page.Events...)
	}
	return why, nil
}

// canonical spells a name as its kind does, if it can.
func (d *daemon) canonical(id resource.ID) resource.ID {
	if kind := d.running.Load().compiled.Kinds().Kind(id.Kind); kind != nil && id.Name != "" {
		if name, err := kind.Canonical(id.Name); err == nil {
			id.Name = name
		}
	}
	return id
}

func entryOf(r report.Report, id resource.ID) (report.Resource, bool) {
	i, found := slices.BinarySearchFunc(r.Resources, id, func(entry report.Resource, id resource.ID) int { return entry.Compare(id) })
	if !found {
		return report.Resource{}, false
	}
	return r.Resources[i], true
}

func notFound(message, hint string) error {
	if hint != "" {
		message += "; " + hint
	}
	return fmt.Errorf("%w: %s", deploy.ErrNotFound, message)
}

func (d *daemon) noSuchResource(id resource.ID, r report.Report) error {
	message := fmt.Sprintf("%s has no resource %.300s", d.Name, id)
	p := d.running.Load()
	p.mu.RLock()
	defer p.mu.RUnlock()
	if declared := p.catalog.Declaration(id); declared != nil && declared.Component {
		return notFound(message, "that is an instance of a component; name a resource inside it, or give it a tag")
	}
	hint := suggestResource(id, r.Resources)
	if hint == "" && p.catalog.MayDeclare(id) != nil {
		hint = "a held statement may declare it, which tend status shows"
	}
	return notFound(message, hint)
}

// suggestResource tries another kind with that name, then a name that is close, and then one that has it as a part.
func suggestResource(id resource.ID, resources []report.Resource) string {
	var names, kinds []string
	var partial string
	for _, entry := range resources {
		switch {
		case entry.Name == id.Name:
			return fmt.Sprintf("did you mean %s?", entry.ID)
		case entry.Kind != id.Kind:
			kinds = append(kinds, entry.Kind)
		case partial == "" && strings.Contains(entry.Name, id.Name):
			partial = fmt.Sprintf("did you mean %q?", entry.Name)
			fallthrough
		default:
			names = append(names, entry.Name)
		}
	}
	if names == nil {
		return diag.DidYouMean(id.Kind, slices.Compact(kinds))
	}
	return cmp.Or(diag.DidYouMean(id.Name, names), partial)
}

// explain adds what the catalog knows. It may be called from any goroutine.
func (p *program) explain(why *insight.Explanation, r report.Report) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, source := range p.catalog.Sources(why.ID) {
		why.Declarations = append(why.Declarations, declarationOf(source))
	}
	if spec, _ := p.catalog.Standing(why.ID); spec != nil && len(why.Declarations) > 0 {
		why.Through, why.Audit = why.Declarations[0].Through, why.Audit || spec.Common.Audit
	}
	for id, link := range predecessors(p.catalog.Graph(), why.ID) {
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
func (p *program) inputsOf(id resource.ID) []insight.Input {
	inputs, places := []insight.Input{}, map[string]int{}
	sources := p.catalog.Sources(id)
	for _, source := range sources[:min(len(sources), mostTraced)] {
		for _, dependency := range p.evaluation.Dependencies(source.Site) {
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
