package daemon

import (
	"context"
	"os/user"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/engine"
	"tend/internal/host/watch"
	"tend/internal/model/report"
	"tend/internal/observe/history"
)

// HistoryOptions says how much history is kept.
type HistoryOptions struct{ history.Retention }

// chronicle is the daemon's history.
type chronicle struct {
	*history.Store
	// release holds nil until a deployed revision runs.
	release *atomic.Pointer[release]
	loaded  *sync.Once
}

type release struct {
	revision string
	run      int
}

func (o *Options) historyConfig() history.Config {
	return history.Config{StateDir: o.StateDir, Node: o.Name, Retention: o.History.Retention, Log: o.Log}
}

func (d *daemon) openHistory(context.Context) (stop func(), err error) {
	d.history = chronicle{history.Open(d.historyConfig()), &atomic.Pointer[release]{}, &sync.Once{}}
	d.holds.record = d.record
	started := history.Event{Type: history.Daemon, Action: "started"}
	if d.Audit {
		started.Reason = "audit only"
	}
	d.record(started)
	return func() {
		d.record(history.Event{Type: history.Daemon, Action: "stopped"})
		d.history.Close()
	}, nil
}

func (d *daemon) historyWarnings() []string { return d.history.Warnings() }

// record never blocks, and may be called from any goroutine. It fills in the node and the time, and the revision if there is none.
func (d *daemon) record(event history.Event) { d.history.Append(d.stamp(event), nil) }

func (d *daemon) stamp(event history.Event) history.Event {
	switch p, deployed := d.running.Load(), d.history.release.Load(); {
	case event.Revision != "":
	case deployed != nil:
		event.Revision, event.Run = deployed.revision, deployed.run
	case p != nil && d.Path != "":
		event.Revision = p.compiled.Digest()
	}
	return event
}

// recordRelease must come before the engine hears of the revision. The action is as in "trying" or "rolled back".
func (d *daemon) recordRelease(action, revision string, run int, reason string) {
	d.history.release.Store(&release{revision, run})
	d.record(history.Event{Type: history.Reload, Action: action, Reason: reason})
}

// recordFirstLoad is called both after the load and before any run, since either may come first.
func (d *daemon) recordFirstLoad() {
	d.history.loaded.Do(func() {
		if d.Path != "" {
			d.record(history.Event{Type: history.Reload, Action: "loaded", Subject: d.Path})
		}
	})
}

func (d *daemon) recordRun(run engine.Event) {
	d.recordFirstLoad()
	d.history.Append(d.stamp(eventOf(run)), d.running.Load().completion(run.Testimony))
}

// recordPass has a single pass record its runs. One that has nothing to tell leaves the history alone.
func (s *session) recordPass(config *engine.Config) (stop func()) {
	if s.ReadOnly {
		return func() {}
	}
	var store *history.Store
	var opening sync.Once
	config.OnEvent = func(run engine.Event) {
		opening.Do(func() {
			brief := s.historyConfig()
			brief.Brief = true
			store = history.Open(brief)
		})
		event, p := eventOf(run), s.running.Load()
		if event.Revision = p.compiled.Digest(); event.Cause == "start" {
			event.Cause = "apply"
		}
		store.Append(event, p.completion(nil))
	}
	return func() {
		if opening.Do(func() {}); store != nil {
			store.Close()
		}
	}
}

// loadCause says what brings a whole program in.
func (s *session) loadCause(previous *program, update engine.Update) string {
	switch {
	case update.RollBack != 0 && s.sent > 0:
		return "rollback"
	case update.Begin != 0:
		return "deploy"
	case previous == nil || s.sent == 0:
		return "start"
	case s.Path == "" && previous.compiled.Folder() != s.running.Load().compiled.Folder():
		return "deploy"
	}
	return "reload"
}

func eventOf(run engine.Event) history.Event {
	return history.Event{
		Type: history.Resource, Resource: run.ID, Outcome: run.Outcome, Changes: run.Changes, Error: run.Error,
		Cause: run.Cause, Took: run.Took.Round(time.Microsecond).Seconds(),
	}
}

// completion adds to a resource's event what takes a lock or a file to find.
func (p *program) completion(testimony *watch.Testimony) func(*history.Event) {
	return func(event *history.Event) {
		if testimony != nil {
			writer := writerOf(testimony, event.Changes)
			// Drift that is only mended now had its writer told when it was found.
			if writer.Known || writer.Among != nil || event.Cause != "retry" && event.Cause != "resume" {
				event.Writer = writer
			}
		}
		p.mu.RLock()
		defer p.mu.RUnlock()
		event.Source = p.sourceOf(event.Resource)
	}
}

// writerOf names a process only if it alone was seen to do what can have caused the changes.
func writerOf(testimony *watch.Testimony, changes []report.Change) *history.Writer {
	var content, attributes bool
	for _, change := range changes {
		isAttribute := change.Field == "mode" || change.Field == "owner" || change.Field == "group"
		content, attributes = content || !isAttribute, attributes || isAttribute
	}
	var writers []history.Writer
	for _, p := range testimony.Writers(content, attributes) {
		writers = append(writers, history.Writer{
			Known: true, PID: p.PID, Command: p.Command, Executable: p.Executable, UID: p.UID, User: userName(p.UID), Login: userName(p.LoginUID),
		})
	}
	if len(writers) == 1 {
		return &writers[0]
	}
	return &history.Writer{Among: writers}
}

// userName gives the number of a user who has no local entry.
func userName(uid *int) string {
	if uid == nil {
		return ""
	}
	if found, err := user.LookupId(strconv.Itoa(*uid)); err == nil {
		return found.Username
	}
	return strconv.Itoa(*uid)
}
