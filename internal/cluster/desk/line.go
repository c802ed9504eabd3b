package desk

import (
	"context"

	"google.golang.org/grpc"
)

// Line is the one stream, which a member opens so that the voter can ask it something.
// The voter sends one question. The member sends the answer in pieces, and empty ones to show that it is there.
const Line = Prefix + "Line"

func lineShape() grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: "Line", ServerStreams: true, ClientStreams: true}
}

// OpenLine is the member's end.
func OpenLine(ctx context.Context, conn grpc.ClientConnInterface) (grpc.ClientStream, error) {
	return conn.NewStream(ctx, new(lineShape()), Line)
}

// HandleLine is the voter's end.
func HandleLine(serve func(Caller, grpc.ServerStream) error) grpc.StreamDesc {
	shape := lineShape()
	shape.Handler = func(_ any, stream grpc.ServerStream) error {
		caller, _ := stream.Context().Value(callerKey{}).(Caller)
		return serve(caller, stream)
	}
	return shape
}
