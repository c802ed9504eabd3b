package daemon

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"tend/internal/engine"
	"tend/internal/model/report"
	"tend/internal/model/value"
)

// session feeds an engine from a program. Its methods belong to one goroutine, unless they say otherwise.
type session struct {
	*Options
	engine  *engine.Engine
	seen    *observations
	running atomic.Pointer[program]
	// path is the running program's, which in a node that follows deploys is not Options.Path.
	path string
	// dormant is set until anything has been deployed. The engine is told nothing
	// meanwhile, so that what an earlier program did is neither undone nor forgotten.
	dormant atomic.Bool
	// book is nil until the pauses have been read. hasPeers is set in a daemon of a cluster.
	book     *pauseBook
	hasPeers bool
	// sent counts the engine's updates.
	sent          int
	presentLabels atomic.Pointer[map[string]string]

	// wake says that the mailbox has something.
	wake    chan struct{}
	mu      sync.Mutex
	mailbox mailbox
}

// mailbox is what other goroutines have left for the session.
type mailbox struct {
	reports []engine.Report
	// stale is set when an input has changed.
	stale bool
}

func newSession(options *Options) *session {
	s := &session{Options: options, path: options.Path, seen: newObservations(), wake: make(chan struct{}, 1)}
	s.seen.dryRun, s.seen.lasting = options.ReadOnly, options.Hub != nil
	s.presentLabels.Store(&options.Labels)
	return s
}

// labels gives the node's, which an admin may have changed since the start. It may be called from any goroutine.
func (s *session) labels() map[string]string { return *s.presentLabels.Load() }

func (s *session) startEngine(config engine.Config) {
	config.OnReport = func(r engine.Report) { s.deliver(func(m *mailbox) { m.reports = append(m.reports, r) }) }
	if config.Preview == nil {
		if s.book == nil {
			s.book = s.readPauses()
		}
		config.Pauses, config.PausesKnown, config.HasPeers = s.book.inForce(), s.book.known, s.hasPeers
	}
	s.engine = engine.Start(config)
}

// deliver may be called from any goroutine.
func (s *session) deliver(put func(*mailbox)) {
	s.mu.Lock()
	put(&s.mailbox)
	s.mu.Unlock()
	signal(s.wake)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (s *session) inputChanged() { s.deliver(func(m *mailbox) { m.stale = true }) }

// hasMail may be called from any goroutine.
func (s *session) hasMail() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mailbox.stale || len(s.mailbox.reports) > 0
}

// adopt makes p the running program. The update has the difference.
func (s *session) adopt(p *program, update engine.Update) {
	update.Spare = append(slices.Clone(p.compiled.Files()), s.StateDir)
	if folder, err := filepath.Abs(programFolder(s.path)); err == nil {
		update.Spare = append(update.Spare, folder)
	}
	p.evaluation.Shed()
	previous := s.running.Swap(p)
	// At a start there is no last good program to keep, so an empty file only casts doubt on removals.
	if empty := p.compiled.EmptyFiles(); previous == nil && len(empty) > 0 {
		s.Log.Warn("a source file is empty, as after a save that failed; any undo or purge needs confirmation", "file", empty[0])
		update.Doubtful = true
	}
	update.Cause = s.loadCause(previous, update)
	previous.close()
	s.send(update)
}

func programFolder(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path
	}
	return filepath.Dir(path)
}

func (s *session) send(update engine.Update) {
	if s.dormant.Load() {
		return
	}
	s.sent++
	declared := s.running.Load().catalog
	if err := declared.SaveRulings(); err != nil {
		s.Log.Warn("cannot record what policies have allowed", "error", err)
	}
	update.Incomplete, update.Held, update.Revealed = declared.Incomplete(), declared.Held(), declared.Revealed()
	// An export has had its grace.
	update.Excused = s.running.Load().collectors.Vanished()
	s.seen.tell(&update)
	s.engine.Update(update)
}

// react takes in changed inputs and the engine's reports, and passes on what follows from them.
func (s *session) react(ctx context.Context) {
	s.mu.Lock()
	mail := s.mailbox
	s.mailbox = mailbox{}
	s.mu.Unlock()

	update := engine.Update{Cause: "input"}
	p := s.running.Load()
	for _, r := range mail.reports {
		if r.Withheld {
			update.Release = append(update.Release, r.ID)
		}
		if s.seen.note(r) {
			p.reader.recheck(p.evaluation, r.ID)
		}
	}
	// An evaluation that was cut off may have missed inputs, and must not reach the host.
	if update.Delta = p.advance(ctx); ctx.Err() == nil {
		s.send(update)
	}
}

// report joins the engine's outcomes with the program's holds and positions. It may be called from any goroutine.
func (s *session) report() report.Report {
	if s.dormant.Load() {
		r := report.New(nil)
		r.Converged, r.Pauses, r.Audit = true, s.engine.Snapshot().Pauses, s.Audit
		return r
	}
	r, p := s.engine.Snapshot(), s.running.Load()
	for _, trouble := range p.troubles() {
		hold := report.Hold{Flat: trouble.Cause.Flat(), Pending: trouble.Cause.Reason == value.Pending, Resource: trouble.Resource}
		r.Holds, r.Converged = append(r.Holds, hold), false
	}
	p.mu.RLock()
	defer p.mu.RUnlock()
	for i := range r.Resources {
		entry := &r.Resources[i]
		if entry.Source = p.sourceOf(entry.ID); entry.Outcome != report.Failed {
			continue
		}
		if exporter := p.exporterOf(entry.ID); exporter != "" {
			entry.Error = "exported by " + exporter + ": " + entry.Error
		}
	}
	return r
}
