// Package relay makes an insight.Node of another daemon. A question is one JSON document, and an answer is one on each line.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/observe/history"
	"tend/internal/observe/insight"
	"tend/internal/observe/inventory"
	"tend/resource"
)

const version = 1

// Witness is all that a voter can ask of a node.
type Witness interface {
	insight.Node
	// Facts gathers those at and under some names.
	Facts(ctx context.Context, names []string) (inventory.Facts, error)
}

type topic string

const (
	askReport topic = "report"
	askBrief  topic = "brief"
	askGraph  topic = "graph"
	askWhy    topic = "why"
	askEvents topic = "events"
	askFollow topic = "follow"
	askVerify topic = "verify"
	askResume topic = "resume"
	askFacts  topic = "facts"
)

type question struct {
	Version  int           `json:"version"`
	Topic    topic         `json:"topic"`
	Query    history.Query `json:"query,omitzero"`
	Resource resource.ID   `json:"resource,omitzero"`
	Pause    string        `json:"pause,omitempty"`
	By       string        `json:"by,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Facts    []string      `json:"facts,omitempty"`
}

type answer[T any] struct {
	Value T `json:"value,omitzero"`
	// Kind is the text of the one of kinds that Error is, if any.
	Kind  string `json:"kind,omitempty"`
	Error string `json:"error,omitempty"`
}

// kinds are the errors that callers tell apart.
func kinds() []error { return []error{deploy.ErrInvalid, deploy.ErrNotFound, deploy.ErrConflict} }

// Serve answers for a node.
func Serve(node Witness) fleet.Answerer {
	return func(ctx context.Context, text []byte, out io.Writer) {
		var q question
		if json.Unmarshal(text, &q) != nil || q.Version != version {
			q.Topic = ""
		}
		if err := dispatch(ctx, node, q, out); err != nil {
			failure := answer[struct{}]{Error: err.Error()}
			for _, kind := range kinds() {
				if errors.Is(err, kind) {
					failure.Kind = kind.Error()
				}
			}
			// Only a voter that has gone can make this fail.
			_ = json.NewEncoder(out).Encode(failure)
		}
	}
}

func dispatch(ctx context.Context, node Witness, q question, out io.Writer) error {
	switch q.Topic {
	case askReport:
		return result(node.Report(ctx))(out)
	case askBrief:
		return result(node.Brief(ctx))(out)
	case askGraph:
		return result(node.Graph(ctx))(out)
	case askWhy:
		return result(node.Why(ctx, q.Resource))(out)
	case askEvents:
		return result(node.Events(ctx, q.Query))(out)
	case askFollow:
		return node.Follow(ctx, q.Query, func(event history.Event) error { return result(event, nil)(out) })
	case askVerify:
		return result(node.Verify(ctx))(out)
	case askResume:
		return result(struct{}{}, node.Resume(ctx, q.Pause, q.By, q.Reason))(out)
	case askFacts:
		return result(node.Facts(ctx, q.Facts))(out)
	}
	return fmt.Errorf("%w: its version of tend does not know this question", deploy.ErrConflict)
}

func result[T any](value T, err error) func(io.Writer) error {
	return func(out io.Writer) error {
		if err != nil {
			return err
		}
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(answer[T]{Value: value})
	}
}
