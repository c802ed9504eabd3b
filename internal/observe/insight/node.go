// Package insight is the vocabulary in which nodes tell operators how they stand.
package insight

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tend/internal/catalog/drawing"
	"tend/internal/model/report"
	"tend/internal/observe/history"
	"tend/resource"
)

// ErrSilent is for a node that gives no answer that can be used.
var ErrSilent = errors.New("no answer")

// ErrBusy is for an answer that the voter has no room for at present.
var ErrBusy = errors.New("this voter is passing on too many large answers; try another, or later")

// Silence makes an ErrSilent.
func Silence(node, why string) error { return fmt.Errorf("%w from %s: %s", ErrSilent, node, why) }

// Node is what a running daemon can be asked, be it this one or another in its cluster.
type Node interface {
	history.Reader
	Report(ctx context.Context) (report.Report, error)
	// Brief leaves out the resources that are simply kept, and the changes and sources of the rest.
	Brief(ctx context.Context) (report.Report, error)
	Graph(ctx context.Context) (drawing.Graph, error)
	// Why fails with deploy.ErrNotFound for a resource that the node does not have.
	Why(ctx context.Context, id resource.ID) (Explanation, error)
	// Resume ends a pause that the node keeps itself.
	Resume(ctx context.Context, id, by, reason string) error
}

// Overseer is a daemon's view of its fleet.
type Overseer interface {
	// Reach gives a node and its environment, without asking it anything. It fails with deploy.ErrNotFound for a stranger.
	Reach(ctx context.Context, name string) (node Node, environment string, err error)
	// Fleet fails with deploy.ErrInvalid for a query that cannot be read, and with ErrVeiled.
	Fleet(ctx context.Context, viewer Viewer, query Query) (Fleet, error)
	Timeline(ctx context.Context, viewer Viewer, since time.Time) (Timeline, error)
	Health(ctx context.Context, viewer Viewer) (Health, error)
}

// Viewer says which environments a caller asks about, and in which it may see what is on the nodes.
type Viewer struct {
	Sees, SeesEffects func(environment string) bool
}

// ErrVeiled is for a query about facts that take SeesEffects.
var ErrVeiled = errors.New("only approvers and admins may ask nodes for their facts")
