package logging

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"time"
)

// jsonVersion is in every line. It rises when a documented key goes, or changes its meaning.
const jsonVersion = 1

// JSON gives a logger that writes one object a line. From then on the buffer's own lines are JSON too.
func (b *Buffer) JSON(level slog.Level, host string) *slog.Logger {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.noteDropped = func(count int) []byte {
		var line bytes.Buffer
		jsonLogger(&line, slog.LevelWarn, host).Warn("log lines were dropped, since nothing was reading them", "lines", count)
		return line.Bytes()
	}
	return jsonLogger(b, level, host)
}

func jsonLogger(w io.Writer, level slog.Level, host string) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: plainly})).With("version", jsonVersion, "host", host)
}

// plainly gives durations in seconds, as all of tend's JSON does, and keeps Go's types from deciding the format.
func plainly(_ []string, attr slog.Attr) slog.Attr {
	if attr.Value.Kind() != slog.KindDuration && attr.Value.Kind() != slog.KindAny || attr.Key == ResourceKey || attr.Key == slog.LevelKey {
		return attr
	}
	switch v := attr.Value.Any().(type) {
	case time.Duration:
		return slog.Float64(attr.Key, v.Seconds())
	case error, json.Marshaler:
	case fmt.Stringer:
		return slog.String(attr.Key, fmt.Sprint(v))
	}
	return attr
}
