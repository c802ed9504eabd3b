package guard

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"tend/internal/cluster/desk"
	"tend/internal/cluster/pki"
	"tend/internal/cluster/store"
)

var errChanged = status.Error(codes.Unavailable, "this node's standing in the cluster has changed")

// Lookup gives a node's record, or a zero one: from this member's copy of the store, or if sure is set, as a quorum has it.
type Lookup func(ctx context.Context, name string, sure bool) (store.Node, error)

// Gate applies the rules to a gRPC server.
type Gate struct {
	lookup Lookup
	usage  *Usage

	mu      sync.Mutex
	streams map[string]map[*stream]struct{}
}

// New makes a Gate.
func New(lookup Lookup, usage *Usage) *Gate {
	return &Gate{lookup: lookup, usage: usage, streams: map[string]map[*stream]struct{}{}}
}

func holderOf(ctx context.Context) (holder pki.Holder, from string, err error) {
	if caller, ok := peer.FromContext(ctx); ok {
		if info, ok := caller.AuthInfo.(credentials.TLSInfo); ok && len(info.State.VerifiedChains) > 0 {
			// A connection can outlast its certificate. The node then connects again, with its renewed one.
			if holder = pki.HolderOf(info.State.VerifiedChains[0][0]); time.Now().Before(holder.Expires) {
				return holder, caller.Addr.String(), nil
			}
		}
	}
	return holder, "", status.Error(codes.Unavailable, "the connection has no valid certificate")
}

// identify asks the quorum before it calls a node a stranger, since this member may not have heard of it yet.
func (g *Gate) identify(ctx context.Context, holder pki.Holder) (store.Node, error) {
	if holder.Name == "" {
		return store.Node{}, status.Error(codes.PermissionDenied, "a token is only for joining")
	}
	for _, sure := range []bool{false, true} {
		node, err := g.lookup(ctx, holder.Name, sure)
		if err != nil {
			return store.Node{}, status.Errorf(codes.Unavailable, "cannot look the node up: %v", err)
		}
		if node.Key == pki.Fingerprint(holder.Key) {
			return node, nil
		}
	}
	return store.Node{}, store.ErrRemoved
}

// Unary is a grpc.UnaryServerInterceptor.
func (g *Gate) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	holder, from, err := holderOf(ctx)
	if err != nil {
		return nil, err
	}
	if holder.Name == "" && info.FullMethod == desk.Join.Method() || holder.Name != "" && info.FullMethod == desk.Position.Method() {
		return handler(desk.WithCaller(ctx, desk.Caller{Holder: holder, From: from}), request)
	}
	node, err := g.identify(ctx, holder)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(info.FullMethod, desk.Prefix) && info.FullMethod != desk.Join.Method() {
		return handler(desk.WithCaller(ctx, desk.Caller{Holder: holder, From: from, Node: node}), request)
	}
	if err := Method(node, info.FullMethod); err != nil {
		return nil, err
	}
	message, _ := request.(proto.Message)
	if err := Request(node, message); err != nil {
		return nil, err
	}
	if err := g.usage.admit(node, message); err != nil {
		return nil, err
	}
	return handler(ctx, request)
}

// Stream is a grpc.StreamServerInterceptor.
func (g *Gate) Stream(server any, inner grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	holder, from, err := holderOf(inner.Context())
	if err != nil {
		return err
	}
	s := &stream{ServerStream: inner, isLine: info.FullMethod == desk.Line}
	s.ctx, s.end = context.WithCancelCause(inner.Context())
	defer s.end(nil)
	if s.node, err = g.identify(s.ctx, holder); err != nil {
		return err
	}
	if s.isLine {
		s.ctx = desk.WithCaller(s.ctx, desk.Caller{Holder: holder, From: from, Node: s.node})
	} else if err := Method(s.node, info.FullMethod); err != nil {
		return err
	}
	defer g.track(s)()
	// The record may have changed before the stream was tracked.
	g.Review(holder.Name)
	err = handler(server, s)
	if cause := context.Cause(s.ctx); errors.Is(cause, errChanged) {
		return cause
	}
	return err
}

func (g *Gate) track(s *stream) (untrack func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	name := s.node.Name
	if g.streams[name] == nil {
		g.streams[name] = map[*stream]struct{}{}
	}
	g.streams[name][s] = struct{}{}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if delete(g.streams[name], s); len(g.streams[name]) == 0 {
			delete(g.streams, name)
		}
	}
}

// Review ends the streams that a node opened with rights that it no longer has. An empty name stands for all nodes.
func (g *Gate) Review(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if name != "" {
		g.review(name)
		return
	}
	for name := range g.streams {
		g.review(name)
	}
}

func (g *Gate) review(name string) {
	node, err := g.lookup(context.Background(), name, false)
	for s := range g.streams[name] {
		if err != nil || node.Key != s.node.Key || trusted(s.node) && !trusted(node) {
			s.end(errChanged)
		}
	}
}

// stream checks each message against the record that the node had when it began.
type stream struct {
	grpc.ServerStream
	node store.Node
	ctx  context.Context
	end  context.CancelCauseFunc
	// isLine is set for a desk.Line, which asks nothing of the store.
	isLine bool
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) RecvMsg(into any) error {
	if err := s.ServerStream.RecvMsg(into); err != nil {
		return err
	}
	if s.ctx.Err() != nil {
		return errChanged
	} else if s.isLine {
		return nil
	}
	message, _ := into.(proto.Message)
	return Request(s.node, message)
}

func (s *stream) SendMsg(message any) error {
	if s.ctx.Err() != nil {
		return errChanged
	}
	return s.ServerStream.SendMsg(message)
}
