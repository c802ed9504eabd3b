package chronicle

import (
	"cmp"
	"log/slog"
	"time"

	"tend/internal/catalog"
	"tend/internal/daemon/program"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/internal/observe/history"
	"tend/resource"
)

// longWait is how long a statement may wait for an input before that is worth a line.
const longWait = 10 * time.Second

// Holds logs and records each cause of holds once when it starts, and once when it ends.
type Holds struct {
	Log    *slog.Logger
	Record func(history.Event)
	logged map[string]*hold
	// waitingSince has the holds that only wait for an input, and have not been logged.
	waitingSince map[string]time.Time
	due          <-chan time.Time
	// stale is set while due is near, because the holds may have changed.
	stale bool
}

// Due fires when Update should be called.
func (h *Holds) Due() <-chan time.Time { return h.due }

// Changed puts the work off a little, since it follows the number of holds, and they may change one at a time.
func (h *Holds) Changed(p *program.Program) {
	if !h.stale && (len(h.logged)+len(h.waitingSince) > 0 || p.Troubled()) {
		h.due, h.stale = time.After(50*time.Millisecond), true
	}
}

// hold is all that one cause holds.
type hold struct {
	catalog.Trouble
	others int
}

func (h *hold) event(action string) history.Event {
	event := history.Event{Type: history.Reload, Action: action, Resource: h.Resource, Subject: "a statement"}
	if h.Resource != (resource.ID{}) {
		event.Subject = h.Resource.String()
	}
	if h.others > 0 {
		event.Subject += " and " + report.Plural(h.others, "other")
	}
	if !h.Cause.Span.IsZero() {
		event.Source = new(h.Cause.Span.Position())
	}
	return event
}

// Update tells of the holds that have begun or ended since it was last called.
func (h *Holds) Update(p *program.Program) {
	h.due, h.stale = nil, false
	logged, waitingSince := map[string]*hold{}, map[string]time.Time{}
	var begun []*hold
	for _, trouble := range p.Troubles() {
		cause := trouble.Cause.String()
		since := cmp.Or(h.waitingSince[cause], time.Now())
		switch {
		case logged[cause] != nil:
			logged[cause].others++
			continue
		case h.logged[cause] != nil:
		case trouble.Cause.Reason != value.Pending:
			h.Log.Warn("statement held; what it last declared stays", "cause", cause)
		case time.Since(since) >= longWait:
			h.Log.Info("statement is still waiting", "cause", cause)
		default:
			waitingSince[cause] = since
			continue
		}
		if logged[cause] = (&hold{Trouble: trouble}); h.logged[cause] == nil {
			begun = append(begun, logged[cause])
		}
	}
	for cause, ended := range h.logged {
		if logged[cause] == nil {
			h.Log.Info("hold ended", "cause", cause)
			h.Record(ended.event("released"))
		}
	}
	for _, held := range begun {
		event := held.event("held")
		// The message may quote the host, and an error is shown only to those who may see that.
		if event.Error = held.Cause.Message; p.Catalog.IsVeto(held.Trouble) {
			event.Action = "vetoed"
		}
		h.Record(event)
	}
	if h.logged, h.waitingSince = logged, waitingSince; len(waitingSince) > 0 {
		h.due = time.After(longWait)
	}
}
