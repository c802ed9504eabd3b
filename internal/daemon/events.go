package daemon

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"tend/internal/engine"
	"tend/internal/model/report"
	"tend/internal/observe/logging"
)

// mostChangesLogged keeps the repair of a whole tree to one line.
const mostChangesLogged = 5

// onEvent is called by the engine's driver, and must not block.
func (d *daemon) onEvent(event engine.Event) {
	d.logEvent(event)
	d.recordRun(event)
	d.countRun(event)
	d.summariseRun(event)
}

// logEvent gives each repair, failure and drift one line.
func (d *daemon) logEvent(event engine.Event) {
	if d.events.Add(1); d.agent != nil {
		d.agent.Notice(event.Outcome == report.Failed)
	}
	level, message := slog.LevelInfo, string(event.Outcome)
	attrs := []slog.Attr{slog.Any(logging.ResourceKey, event.ID)}
	switch {
	case event.Outcome == report.Failed:
		if level = slog.LevelError; event.Lacking {
			level = slog.LevelWarn
		}
		attrs = append(attrs, d.failureAttrs(event)...)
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
	d.Log.LogAttrs(context.Background(), level, message, attrs...)
}

func (d *daemon) failureAttrs(event engine.Event) []slog.Attr {
	attrs := []slog.Attr{slog.String("error", event.Error)}
	p := d.running.Load()
	p.mu.RLock()
	defer p.mu.RUnlock()
	if source := p.sourceOf(event.ID); source != nil {
		attrs = append(attrs, slog.String("source", source.String()))
	}
	if exporter := p.exporterOf(event.ID); exporter != "" {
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
