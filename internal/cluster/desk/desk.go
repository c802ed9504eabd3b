// Package desk is the few things that a node asks a voter to do for it: JSON in gRPC calls, beside etcd's own.
package desk

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
)

// Service is the name of the gRPC service, with its version.
const Service = "tend.v1.Desk"

// Prefix starts the full name of each method.
const Prefix = "/" + Service + "/"

// Call is a method, with the types of its request and its answer.
type Call[In, Out any] string

// The calls. Join is for a token, and the others are for a member, about itself. All are idempotent.
const (
	Join     Call[Application, Admission] = "Join"
	Renew    Call[struct{}, string]       = "Renew"
	Describe Call[Description, struct{}]  = "Describe"
	Leave    Call[struct{}, struct{}]     = "Leave"
	// Position needs no quorum, and is also for a node that has only a certificate.
	Position Call[struct{}, store.Position] = "Position"
)

// Application is what a joiner says of itself.
type Application struct {
	Name    string            `json:"name"`
	Key     ed25519.PublicKey `json:"key"`
	Labels  map[string]string `json:"labels,omitempty"`
	Address string            `json:"address,omitempty"`
	// Returning is set by a node that asks only for new papers, and must not become a new member.
	Returning bool `json:"returning,omitempty"`
}

// Admission is the answer to an Application.
type Admission struct {
	// Pending is set, and nothing else, while the node waits for approval.
	Pending     bool          `json:"pending,omitempty"`
	Node        store.Node    `json:"node,omitzero"`
	Certificate string        `json:"certificate,omitempty"`
	Charter     store.Charter `json:"charter,omitzero"`
	Epoch       store.Epoch   `json:"epoch,omitzero"`
}

// Description is all that a member may change in its own record.
type Description struct {
	Address string `json:"address,omitempty"`
	Unfit   uint64 `json:"unfit,omitempty"`
	Rotated string `json:"rotated,omitempty"`
}

// Refusal is an answer that asking again will not change.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refuse makes a Refusal.
func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Caller is who the guard has found to be calling.
type Caller struct {
	Holder pki.Holder
	From   string
	// Node is zero for a token.
	Node store.Node
}

type callerKey struct{}

// WithCaller passes the caller on to a handler.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Method gives the call's full name.
func (c Call[In, Out]) Method() string { return Prefix + string(c) }

// Ask makes the call once.
func (c Call[In, Out]) Ask(ctx context.Context, conn grpc.ClientConnInterface, in In) (out Out, err error) {
	var request, answer wrapperspb.BytesValue
	if request.Value, err = json.Marshal(in); err != nil {
		return out, err
	}
	err = conn.Invoke(ctx, c.Method(), &request, &answer)
	// etcd uses the same code, as when a learner turns a call away that a voter would take.
	if _, etcds := errors.AsType[rpctypes.EtcdError](rpctypes.Error(err)); status.Code(err) == codes.FailedPrecondition && !etcds {
		return out, Refusal(status.Convert(err).Message())
	} else if err != nil {
		return out, err
	}
	return out, json.Unmarshal(answer.Value, &out)
}

// Do makes the call until it is answered or ctx ends.
func (c Call[In, Out]) Do(ctx context.Context, conn *store.Conn, in In) (out Out, err error) {
	err = conn.Do(ctx, func(ctx context.Context, session *store.Session) (err error) {
		out, err = c.Ask(ctx, session.Client.ActiveConnection(), in)
		return err
	})
	return out, err
}

// Handle serves the call. Any error but a Refusal invites another attempt.
func (c Call[In, Out]) Handle(serve func(context.Context, Caller, In) (Out, error)) grpc.MethodDesc {
	handler := func(ctx context.Context, request any) (any, error) {
		var in In
		caller, known := ctx.Value(callerKey{}).(Caller)
		if err := json.Unmarshal(request.(*wrapperspb.BytesValue).GetValue(), &in); err != nil || !known {
			return nil, status.Error(codes.InvalidArgument, "the request cannot be read")
		}
		out, err := serve(ctx, caller, in)
		if refusal, ok := errors.AsType[Refusal](err); ok {
			return nil, status.Error(codes.FailedPrecondition, string(refusal))
		} else if err != nil {
			return nil, status.Error(codes.Unavailable, err.Error())
		}
		answer, err := json.Marshal(out)
		return wrapperspb.Bytes(answer), err
	}
	return grpc.MethodDesc{MethodName: string(c), Handler: func(_ any, ctx context.Context, decode func(any) error, guard grpc.UnaryServerInterceptor) (any, error) {
		request := new(wrapperspb.BytesValue)
		if err := decode(request); err != nil {
			return nil, err
		}
		return guard(ctx, request, &grpc.UnaryServerInfo{FullMethod: c.Method()}, handler)
	}}
}
