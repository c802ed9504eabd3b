// Package chronicle tells the log and the history what a session does.
package chronicle

import (
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/daemon/program"
	"tend/internal/daemon/session"
	"tend/internal/engine"
	"tend/internal/host/watch"
	"tend/internal/observe/history"
)

// Chronicle is a daemon's history.
type Chronicle struct {
	*history.Store
	session *session.Session
	// path is that of the node's own program, if it has one.
	path string
	// release holds nil until a deployed revision runs.
	release atomic.Pointer[release]
	loaded  sync.Once
}

type release struct {
	revision string
	run      int
}

// Open records the start of a session that has the given config.
func Open(store history.Config, s *session.Session, config session.Config) *Chronicle {
	c := &Chronicle{Store: history.Open(store), session: s, path: config.Path}
	started := history.Event{Type: history.Daemon, Action: "started"}
	if config.Audit {
		started.Reason = "audit only"
	}
	c.Record(started)
	return c
}

// Close records the stop.
func (c *Chronicle) Close() {
	c.Record(history.Event{Type: history.Daemon, Action: "stopped"})
	c.Store.Close()
}

// Record never blocks, and may be called from any goroutine. It fills in the node and the time, and the revision if there is none.
func (c *Chronicle) Record(event history.Event) { c.Append(c.stamp(event), nil) }

func (c *Chronicle) stamp(event history.Event) history.Event {
	switch p, deployed := c.session.Running(), c.release.Load(); {
	case event.Revision != "":
	case deployed != nil:
		event.Revision, event.Run = deployed.revision, deployed.run
	case p != nil && c.path != "":
		event.Revision = p.Compiled.Digest()
	}
	return event
}

// RecordRelease must come before the engine hears of the revision. The action is as in "trying" or "rolled back".
func (c *Chronicle) RecordRelease(action, revision string, run int, reason string) {
	c.release.Store(&release{revision, run})
	c.Record(history.Event{Type: history.Reload, Action: action, Reason: reason})
}

// RecordFirstLoad is called both after the load and before any run, since either may come first.
func (c *Chronicle) RecordFirstLoad() {
	c.loaded.Do(func() {
		if c.path != "" {
			c.Record(history.Event{Type: history.Reload, Action: "loaded", Subject: c.path})
		}
	})
}

// RecordRun never blocks.
func (c *Chronicle) RecordRun(run engine.Event) {
	c.RecordFirstLoad()
	c.Append(c.stamp(eventOf(run)), completion(c.session.Running(), run.Testimony))
}

// RecordPass has a single pass record its runs. One that has nothing to tell leaves the history alone.
func RecordPass(brief history.Config, s *session.Session, config *engine.Config) (stop func()) {
	var store *history.Store
	var opening sync.Once
	config.OnEvent = func(run engine.Event) {
		opening.Do(func() {
			brief.Brief = true
			store = history.Open(brief)
		})
		event, p := eventOf(run), s.Running()
		if event.Revision = p.Compiled.Digest(); event.Cause == "start" {
			event.Cause = "apply"
		}
		store.Append(event, completion(p, nil))
	}
	return func() {
		if opening.Do(func() {}); store != nil {
			store.Close()
		}
	}
}

func eventOf(run engine.Event) history.Event {
	return history.Event{
		Type: history.Resource, Resource: run.ID, Outcome: run.Outcome, Changes: run.Changes, Error: run.Error,
		Cause: run.Cause, Took: run.Took.Round(time.Microsecond).Seconds(),
	}
}

// completion adds to a resource's event what takes a lock or a file to find.
func completion(p *program.Program, testimony *watch.Testimony) func(*history.Event) {
	return func(event *history.Event) {
		if testimony != nil {
			writer := writerOf(testimony, event.Changes)
			// Drift that is only mended now had its writer told when it was found.
			if writer.Known || writer.Among != nil || event.Cause != "retry" && event.Cause != "resume" {
				event.Writer = writer
			}
		}
		event.Source, _ = p.Origin(event.Resource)
	}
}
