package daemon

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"tend/engine"
	"tend/internal/logging"
	"tend/internal/report"
	"tend/internal/value"
)

// mostChangesLogged keeps the repair of a whole tree to one line.
const mostChangesLogged = 5

// logEvent gives each repair, failure and drift one line.
func (d *daemon) logEvent(event engine.Event) {
	level, message := slog.LevelInfo, string(event.Outcome)
	attrs := []slog.Attr{slog.Any(logging.ResourceKey, event.ID)}
	switch {
	case event.Outcome == report.Failed:
		level = slog.LevelError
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
	if event.Flapping && event.Outcome == report.Repaired {
		level = slog.LevelWarn
		attrs = append(attrs, slog.String("flapping", "something else keeps changing it; repairs are slowed"))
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

// holdLog logs each hold once when it starts, and once when it ends. Waiting for an input is no news.
type holdLog struct{ logged map[string]bool }

func (h *holdLog) update(log *slog.Logger, p *program) {
	if len(h.logged) == 0 && !p.catalog.Troubled() {
		return
	}
	current := map[string]bool{}
	for _, trouble := range p.troubles() {
		if trouble.Cause.Reason == value.Pending {
			continue
		}
		cause := trouble.Cause.String()
		if !current[cause] && !h.logged[cause] {
			log.Warn("statement held; what it last declared stays", "cause", cause)
		}
		current[cause] = true
	}
	for cause := range h.logged {
		if !current[cause] {
			log.Info("hold ended", "cause", cause)
		}
	}
	h.logged = current
}
