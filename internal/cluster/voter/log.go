package voter

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// logger passes etcd's warnings on as debug messages: it repeats them many times a second while a peer is down.
func (s *Server) logger() *zap.Logger {
	return zap.New(expiryCheck{relay{s.config.Log}, s.stillLeads}, zap.WithFatalHook(fatal{s}), zap.WithPanicHook(fatal{s}))
}

type relay struct{ log *slog.Logger }

func (r relay) Enabled(level zapcore.Level) bool {
	return level >= zapcore.WarnLevel && r.log.Enabled(context.Background(), slog.LevelDebug)
}

func (r relay) With([]zapcore.Field) zapcore.Core { return r }

func (r relay) Sync() error { return nil }

func (r relay) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if r.Enabled(entry.Level) {
		return checked.AddCore(entry, r)
	}
	return checked
}

func (r relay) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	r.log.Debug("etcd: " + describe(entry, fields))
	return nil
}

func describe(entry zapcore.Entry, fields []zapcore.Field) string {
	for _, field := range fields {
		if field.Type == zapcore.ErrorType {
			return fmt.Sprintf("%s: %v", entry.Message, field.Interface)
		}
	}
	return entry.Message
}

// fatal ends the member where etcd would end the process, which must go on enforcing.
type fatal struct{ server *Server }

func (f fatal) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	cause := fmt.Errorf("%w: %s", ErrDamaged, describe(entry.Entry, fields))
	if entry.Message == "failed to find local ID in cluster members" {
		// A request has come between the member's removal and its stop.
		cause = ErrExpelled
	}
	f.server.maimed.Store(true)
	f.server.fail(cause)
	runtime.Goexit()
}
