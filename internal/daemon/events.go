package daemon

import (
	"cmp"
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

// longWait is how long a statement may wait for an input before that is worth a line.
const longWait = 10 * time.Second

// holdLog logs each hold once when it starts, and once when it ends.
type holdLog struct {
	logged map[string]bool
	// waitingSince has the holds that only wait for an input, and have not been logged.
	waitingSince map[string]time.Time
	// due fires when update should be called.
	due <-chan time.Time
	// stale is set while due is near, because the holds may have changed.
	stale bool
}

// changed puts the work off a little, since it follows the number of holds, and they may change one at a time.
func (h *holdLog) changed(p *program) {
	if !h.stale && (len(h.logged)+len(h.waitingSince) > 0 || p.catalog.Troubled()) {
		h.due, h.stale = time.After(50*time.Millisecond), true
	}
}

func (h *holdLog) update(log *slog.Logger, p *program) {
	h.due, h.stale = nil, false
	logged, waitingSince := map[string]bool{}, map[string]time.Time{}
	for _, trouble := range p.troubles() {
		cause := trouble.Cause.String()
		since := cmp.Or(h.waitingSince[cause], time.Now())
		switch {
		case logged[cause] || h.logged[cause]:
		case trouble.Cause.Reason != value.Pending:
			log.Warn("statement held; what it last declared stays", "cause", cause)
		case time.Since(since) >= longWait:
			log.Info("statement is still waiting", "cause", cause)
		default:
			waitingSince[cause] = since
			continue
		}
		logged[cause] = true
	}
	for cause := range h.logged {
		if !logged[cause] {
			log.Info("hold ended", "cause", cause)
		}
	}
	if h.logged, h.waitingSince = logged, waitingSince; len(waitingSince) > 0 {
		h.due = time.After(longWait)
	}
}
