package relay

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tend/internal/catalog/drawing"
	"tend/internal/model/fleet"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
	"tend/resource"
)

// Remote is another node. It asks nothing until a method is called, and believes no more of an answer than it must.
type Remote struct {
	// Relay is nil for a node that is known to be down.
	Relay  fleet.Relay
	Name   string
	Budget *Budget
}

// converse passes on each value of an answer, until each wants no more.
func converse[T any](ctx context.Context, r Remote, q question, mostBytes int, each func(T) (more bool, err error)) (err error) {
	if r.Relay == nil {
		return insight.Silence(r.Name, "it is down, or out of contact with the cluster")
	}
	q.Version = version
	text, err := json.Marshal(q)
	if err != nil {
		return err
	}
	body := r.Relay.Ask(ctx, r.Name, text)
	defer body.Close()
	lines, room := bufio.NewReader(body), &loan{Budget: r.Budget}
	// The last value is in memory until the request has passed it on.
	defer func() {
		if err != nil {
			room.repay()
		} else if room.lent > 0 {
			context.AfterFunc(ctx, room.repay)
		}
	}()
	for more := true; more && err == nil; {
		var a answer[T]
		room.repay()
		if err := readLine(lines, mostBytes, room, &a); err != nil {
			return r.silent(ctx, err)
		} else if a.Error != "" {
			return r.refusal(a.Kind, a.Error)
		}
		more, err = each(a.Value)
	}
	return err
}

func (r Remote) silent(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, insight.ErrBusy):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case ctx.Err() != nil:
		err = errors.New("it has not finished in time")
	case errors.Is(err, io.EOF):
		err = errors.New("it has hung up")
	}
	return insight.Silence(r.Name, err.Error())
}

// refusal is a node's own error.
type refusal struct{ kind, text string }

func (r Remote) refusal(kind, text string) error {
	for _, known := range kinds() {
		if known.Error() == kind {
			return refusal{kind, fmt.Sprintf("%.1000s", text)}
		}
	}
	return insight.Silence(r.Name, fmt.Sprintf("%.1000s", text))
}

func (r refusal) Error() string { return r.text }

func (r refusal) Is(target error) bool { return target.Error() == r.kind }

func ask[T any](ctx context.Context, r Remote, q question, mostBytes int) (value T, err error) {
	err = converse(ctx, r, q, mostBytes, func(answer T) (bool, error) {
		value = answer
		return false, nil
	})
	return value, err
}

// Report is as in insight.Node.
func (r Remote) Report(ctx context.Context) (report.Report, error) {
	return ask[report.Report](ctx, r, question{Topic: askReport}, largeAnswer)
}

// Brief is as in insight.Node.
func (r Remote) Brief(ctx context.Context) (report.Report, error) {
	return ask[report.Report](ctx, r, question{Topic: askBrief}, largeAnswer)
}

// Graph is as in insight.Node.
func (r Remote) Graph(ctx context.Context) (drawing.Graph, error) {
	return ask[drawing.Graph](ctx, r, question{Topic: askGraph}, largeAnswer)
}

// Why is as in insight.Node.
func (r Remote) Why(ctx context.Context, id resource.ID) (insight.Explanation, error) {
	why, err := ask[insight.Explanation](ctx, r, question{Topic: askWhy, Resource: id}, largeAnswer)
	r.sign(why.Events)
	return why, err
}

// Events is as in history.Reader.
func (r Remote) Events(ctx context.Context, query history.Query) (history.Page, error) {
	page, err := ask[history.Page](ctx, r, question{Topic: askEvents, Query: query}, largeAnswer)
	r.sign(page.Events)
	return page, err
}

// sign keeps a node from passing its events off as another's.
func (r Remote) sign(events []history.Event) {
	for i := range events {
		events[i].Node = r.Name
	}
}

// Follow is as in history.Reader.
func (r Remote) Follow(ctx context.Context, query history.Query, each func(history.Event) error) error {
	return converse(ctx, r, question{Topic: askFollow, Query: query}, largeAnswer, func(event history.Event) (bool, error) {
		event.Node = r.Name
		return true, each(event)
	})
}

// Verify is as in history.Reader.
func (r Remote) Verify(ctx context.Context) (history.Verification, error) {
	return ask[history.Verification](ctx, r, question{Topic: askVerify}, smallAnswer)
}

// Resume is as in insight.Node.
func (r Remote) Resume(ctx context.Context, id, by, reason string) error {
	_, err := ask[struct{}](ctx, r, question{Topic: askResume, Pause: id, By: by, Reason: reason}, smallAnswer)
	return err
}

// Facts is as in Witness.
func (r Remote) Facts(ctx context.Context, names []string) (inventory.Facts, error) {
	return ask[inventory.Facts](ctx, r, question{Topic: askFacts, Facts: names}, smallAnswer)
}
