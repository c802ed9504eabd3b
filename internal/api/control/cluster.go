package control

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"tend/internal/model/fleet"
)

const (
	clusterRoute = "/v1/cluster/"
	// orderLimit is how long an order waits for a quorum, and changeLimit for the voters to change.
	orderLimit  = 15 * time.Second
	changeLimit = time.Minute
	// copyLimit is for what reads the whole store.
	copyLimit = time.Hour
)

// None is the request or the answer of an Order that has none.
type None struct{}

// Order is a command to the cluster, with the types of its request and its answer.
type Order[In, Out any] string

// The orders, which are the methods of fleet.Admin.
const (
	Members    Order[None, fleet.Census]                 = "members"
	Leave      Order[None, None]                         = "leave"
	Remove     Order[string, None]                       = "remove"
	Relabel    Order[fleet.Relabelling, None]            = "label"
	Unlock     Order[string, []string]                   = "unlock"
	Configure  Order[fleet.Settings, fleet.Settings]     = "set"
	Invite     Order[fleet.TokenOrder, fleet.Invitation] = "token"
	Tokens     Order[None, []fleet.Token]                = "tokens"
	Revoke     Order[string, None]                       = "revoke"
	Applicants Order[None, []fleet.Applicant]            = "requests"
	Approve    Order[string, None]                       = "approve"
	Deny       Order[string, None]                       = "deny"
	Snapshot   Order[None, fleet.Snapshot]               = "snapshot"
	Recover    Order[bool, fleet.Contents]               = "recover"
	Rotate     Order[fleet.RotationTerms, None]          = "rotate-ca"
	Rotation   Order[None, fleet.RotationProgress]       = "rotation"
)

func serveCluster(routes *http.ServeMux, admin fleet.Admin) {
	Members.serve(routes, query(admin.Members))
	Leave.serve(routes, command(func(ctx context.Context, _ None) error { return admin.Leave(ctx) }))
	Remove.serve(routes, command(admin.Remove))
	Relabel.serve(routes, command(admin.Relabel))
	Unlock.serve(routes, admin.Unlock)
	Configure.serve(routes, admin.Configure)
	Invite.serve(routes, admin.Invite)
	Tokens.serve(routes, query(admin.Tokens))
	Revoke.serve(routes, command(admin.Revoke))
	Applicants.serve(routes, query(admin.Applicants))
	Approve.serve(routes, command(admin.Approve))
	Deny.serve(routes, command(admin.Deny))
	Snapshot.serve(routes, query(func(ctx context.Context) (fleet.Snapshot, error) { return admin.Snapshot(ctx, "manual") }))
	Recover.serve(routes, admin.Recover)
	Rotate.serve(routes, command(admin.Rotate))
	Rotation.serve(routes, query(admin.Rotation))
	serveBackup(routes, admin)
}

func query[Out any](do func(context.Context) (Out, error)) func(context.Context, None) (Out, error) {
	return func(ctx context.Context, _ None) (Out, error) { return do(ctx) }
}

func command[In any](do func(context.Context, In) error) func(context.Context, In) (None, error) {
	return func(ctx context.Context, in In) (None, error) { return None{}, do(ctx, in) }
}

func (o Order[In, Out]) limit() time.Duration {
	switch string(o) {
	case string(Leave), string(Remove):
		return changeLimit
	case string(Snapshot), string(Recover):
		return copyLimit
	}
	return orderLimit
}

func (o Order[In, Out]) serve(routes *http.ServeMux, do func(context.Context, In) (Out, error)) {
	routes.HandleFunc("POST "+clusterRoute+string(o), func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), o.limit())
		defer cancel()
		if out, err := do(ctx, in); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		} else {
			answer(w, out)
		}
	})
}

// Send has the daemon carry the order out.
func (o Order[In, Out]) Send(ctx context.Context, c Client, in In) (out Out, err error) {
	request, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	return call[Out](ctx, c, http.MethodPost, clusterRoute+string(o), request, o.limit())
}
