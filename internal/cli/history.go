package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"tend/internal/base/style"
	"tend/internal/daemon"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/resource"
)

const (
	// smallestHistory leaves room for a few events of the largest size.
	smallestHistory = 1_000_000
	// eventsShown is the limit if neither it nor a span of time is given.
	eventsShown = 50
)

type historyFlags struct {
	HistoryAge  string `default:"365d" placeholder:"DURATION" help:"Keep events for this long (default: ${default})."`
	HistorySize string `default:"1GiB" placeholder:"SIZE" help:"Keep at most this much history; the oldest goes first (default: ${default})."`
}

func (f *historyFlags) fill(_ *app, options *daemon.Options) (err error) {
	keep := &options.History
	if keep.Age, err = history.ParseSpan(f.HistoryAge); err != nil {
		return fmt.Errorf("--history-age: %w", err)
	}
	switch keep.Size, err = history.ParseSize(f.HistorySize); {
	case err != nil:
		return fmt.Errorf("--history-size: %w", err)
	case keep.Size < smallestHistory:
		return errors.New("--history-size must be at least 1MB")
	case keep.Age < time.Second:
		return errors.New("--history-age must be at least 1s")
	}
	return nil
}

type historyCommand struct {
	Kind    string `arg:"" optional:"" help:"Only resources of this kind."`
	Name    string `arg:"" optional:"" help:"Only the resource of this name."`
	Type    string `placeholder:"TYPE" help:"Only this type of event: resource, reload, decision or daemon."`
	Outcome string `placeholder:"OUTCOME" help:"Only this outcome: repaired, drifted, failed, undone, kept or pending."`
	Since   string `placeholder:"TIME" help:"Only from this time on: 2h, 3d, 03:15, yesterday, 2026-03-01 or RFC 3339."`
	Until   string `placeholder:"TIME" help:"Only before this time."`
	Limit   *int   `short:"n" placeholder:"COUNT" help:"Only the newest of them; 0 for all. Default: 50, or all with --since."`
	Diff    bool   `default:"true" negatable:"" help:"Show the diffs."`
	Follow  bool   `short:"f" help:"Go on to show events as they happen. With --json, one on each line."`
	Verify  bool   `help:"Check the hash chain, and exit with 1 if it is broken."`
	Node    string `placeholder:"NAME" help:"Another node's history, through a voter."`
}

func (c *historyCommand) Run(a *app) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	source, err := c.source(a)
	if err != nil {
		return err
	}
	if c.Verify {
		return verifyHistory(a, source)
	}
	limit := eventsShown
	if c.Limit != nil {
		limit = *c.Limit
	} else if c.Since != "" {
		limit = 0
	}
	out := &eventPrinter{app: a, style: style.For(a.stdout), diffs: c.Diff, streams: c.Follow}
	newest, err := source.Events(a.ctx, history.Query{Limit: 1})
	if err != nil {
		return err
	}
	// The listing ends where the following begins.
	var end uint64
	for _, event := range newest.Events {
		end = event.Seq
	}
	past := query
	past.Before = end + 1
	more, err := history.List(a.ctx, source, past, limit, out.print)
	if err != nil {
		return err
	} else if !c.Follow {
		return out.finish(more)
	}
	query.After = &end
	if err := source.Follow(a.ctx, query, out.print); a.ctx.Err() == nil {
		return err
	}
	return nil
}

// spelt reads the arguments KIND and NAME. The first may also be a resource as tend prints it, or a path, which gives no kind.
func spelt(first, second string) resource.ID {
	id := resource.ID{Kind: first, Name: second}
	if kind, name, found := strings.Cut(first, "["); found && second == "" && json.Unmarshal([]byte(strings.TrimSuffix(name, "]")), &id.Name) == nil {
		id.Kind = kind
	} else if strings.HasPrefix(first, "/") && second == "" {
		id = resource.ID{Name: first}
	}
	return id
}

func (c *historyCommand) query() (q history.Query, err error) {
	id := spelt(c.Kind, c.Name)
	q = history.Query{Type: history.Type(c.Type), Kind: id.Kind, Name: id.Name, Outcome: report.Outcome(c.Outcome)}
	if c.Since != "" {
		if q.Since, err = history.ParseTime(c.Since, time.Now()); err != nil {
			return q, fmt.Errorf("--since: %w", err)
		}
	}
	if c.Until != "" {
		if q.Until, err = history.ParseTime(c.Until, time.Now()); err != nil {
			return q, fmt.Errorf("--until: %w", err)
		}
	}
	switch {
	case c.Verify && (q != history.Query{} || c.Follow || c.Limit != nil):
		return q, errors.New("--verify checks the whole history, so it takes no filter, --limit or --follow")
	case c.Follow && c.Until != "":
		return q, errors.New("--follow cannot be used with --until")
	case c.Limit != nil && *c.Limit < 0:
		return q, errors.New("--limit cannot be negative")
	}
	return q, q.Check()
}

func verifyHistory(a *app, source history.Reader) error {
	result, err := source.Verify(a.ctx)
	if err != nil {
		return err
	}
	document := struct {
		versioned
		history.Verification
	}{thisVersion(), result}
	if err := printResult(a, document, result.Text); err != nil || len(result.Faults) == 0 {
		return err
	}
	return exitFailed
}
