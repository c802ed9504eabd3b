package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"tend/internal/api"
	"tend/internal/api/control"
	"tend/internal/base/routine"
	"tend/internal/base/style"
	"tend/internal/observe/history"
)

// reconnectWait paces the attempts of --follow to reach a node again.
const reconnectWait = time.Second

var errNoStateFolder = errors.New("cannot read the state folder")

// source gives this node's daemon, which knows of the very latest events, or else its state folder.
func (c *historyCommand) source(a *app) (history.Reader, error) {
	r, node, err := a.connectNode(c.Node)
	if err != nil {
		return nil, err
	}
	served := servedHistory{r, node}
	if node.Node != api.Self {
		return served, nil
	}
	dir, err := a.stateDir()
	if err != nil {
		return nil, err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return nil, a.suggestNode(fmt.Errorf("%w: %w", errNoStateFolder, err))
	}
	// Asking makes the daemon store what it has queued. The files then serve just as well, and outlast its restarts.
	if _, err := served.Events(a.ctx, history.Query{Limit: 1}); err == nil && !c.Follow {
		return served, nil
	} else if err != nil && !errors.Is(err, control.ErrNotRunning) {
		fmt.Fprintf(a.stderr, "tend: reading the state folder, since the daemon does not answer: %v\n", err)
	}
	return history.Folder{StateDir: dir}, nil
}

// servedHistory is a node's history, through the API.
type servedHistory struct {
	*remote
	node api.NodeRef
}

func (h servedHistory) Events(_ context.Context, query history.Query) (history.Page, error) {
	return ask(h.remote, api.NodeHistory, api.HistoryQuery{NodeRef: h.node, Query: query})
}

func (h servedHistory) Verify(context.Context) (history.Verification, error) {
	return ask(h.remote, api.VerifyHistory, h.node)
}

// Follow outlasts the restarts of the node and of the voters, but not a refusal.
func (h servedHistory) Follow(ctx context.Context, query history.Query, each func(history.Event) error) error {
	for complained := false; ; complained = true {
		var failure error
		err := h.client.FollowHistory(ctx, api.HistoryQuery{NodeRef: h.node, Query: query}, func(event history.Event) error {
			query.After, complained, failure = &event.Seq, false, each(event)
			return failure
		})
		if failure != nil || ctx.Err() != nil || isRefusal(err) {
			return presentable(err)
		} else if !complained {
			fmt.Fprintf(h.stderr, "tend: lost %s; trying again\n", style.Printable(h.node.Node))
		}
		routine.Sleep(ctx, reconnectWait)
	}
}

func isRefusal(err error) bool {
	return slices.Contains([]api.Code{api.Invalid, api.NotFound, api.Forbidden, api.Unauthenticated}, api.CodeOf(err))
}
