package chronicle

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/model/report"
	"tend/internal/observe/logging"
)

// mostChangesLogged keeps the repair of a whole tree to one line.
const mostChangesLogged = 5

// LogRun gives each repair, failure and drift one line.
func LogRun(log *slog.Logger, running *program.Program, event engine.Event) {
	level, message := slog.LevelInfo, string(event.Outcome)
	attrs := []slog.Attr{slog.Any(logging.ResourceKey, event.ID)}
	switch {
	case event.Outcome == report.Failed:
		if level = slog.LevelError; event.Lacking {
			level = slog.LevelWarn
		}
		attrs = append(attrs, failureAttrs(running, event)...)
	case event.Outcome == report.Kept:
		message = "right again"
	case len(event.Changes) > 0:
		attrs = append(attrs, slog.String("changes", summarise(event.Changes)))
	}
	if event.Outcome == report.Drifted {
		level = slog.LevelWarn
	} else {
		attrs = append(attrs, slog.Duration("took", event.Took.Round(10*time.Microsecond)))
	}
	if event.Flapping && (event.Outcome == report.Repaired || event.Outcome == report.Undone) {
		level = slog.LevelWarn
		attrs = append(attrs, slog.String("flapping", "it keeps changing back, so tend slows down"))
	}
	log.LogAttrs(context.Background(), level, message, attrs...)
}

func failureAttrs(running *program.Program, event engine.Event) []slog.Attr {
	attrs := []slog.Attr{slog.String("error", event.Error)}
	source, exporter := running.Origin(event.ID)
	if source != nil {
		attrs = append(attrs, slog.String("source", source.String()))
	}
	if exporter != "" {
		attrs = append(attrs, slog.String("exporter", exporter))
	}
	if event.RetryIn > 0 {
		attrs = append(attrs, slog.Duration("retry_in", time.Duration(event.RetryIn*float64(time.Second)).Round(time.Millisecond)))
	}
	return attrs
}

func summarise(changes []report.Change) string {
	var texts []string
	for _, change := range changes[:min(len(changes), mostChangesLogged)] {
		texts = append(texts, change.String())
	}
	if more := len(changes) - len(texts); more > 0 {
		texts = append(texts, "and "+report.Plural(more, "more change"))
	}
	return strings.Join(texts, ", ")
}
