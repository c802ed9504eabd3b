package voter

import (
	"context"
	"runtime"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.uber.org/zap/zapcore"

	"tend/internal/cluster/store"
)

// expiryCheck keeps a raft leader that was frozen from revoking leases that its successor has renewed meanwhile.
//
// By its own clock they have all run out. etcd asks a quorum whether it still leads only if raft has not ticked
// lately, and a process that thaws ticks at once. The revocations are then passed on to the new leader, which ends
// seats that are still proven, and exports of live nodes. etcd has no hook for this. But it asks its
// logger about a debug message just as it skips the quorum, in a goroutine that holds no lock and does nothing else.
type expiryCheck struct {
	zapcore.Core
	stillLeads func() bool
}

func (c expiryCheck) Enabled(level zapcore.Level) bool {
	if level == zapcore.DebugLevel && isAboutToRevoke() && !c.stillLeads() {
		// If it does lead, etcd finds the same leases again in a few seconds.
		runtime.Goexit()
	}
	return c.Core.Enabled(level)
}

func (c expiryCheck) With(fields []zapcore.Field) zapcore.Core {
	return expiryCheck{c.Core.With(fields), c.stillLeads}
}

func isAboutToRevoke() bool {
	var callers [6]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.HasSuffix(frame.Function, ".ensureLeadership") {
			caller, _ := frames.Next()
			return strings.Contains(caller.Function, ".revokeExpiredLeases")
		}
	}
	return false
}

// stillLeads has a quorum confirm that this member leads raft, in the term that it thought it did.
func (s *Server) stillLeads() bool {
	select {
	case <-s.hasEtcd:
	case <-s.ctx.Done():
		return false
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.config.Timing.Request())
	defer cancel()
	term := s.etcd.Term()
	_, err := s.etcd.Range(ctx, &pb.RangeRequest{Key: []byte(store.EpochKey), CountOnly: true})
	return err == nil && s.etcd.Leader() == s.etcd.MemberID() && s.etcd.Term() == term
}
