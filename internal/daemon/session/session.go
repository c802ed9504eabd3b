// Package session feeds an engine from a program, and the program from the engine.
package session

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/base/routine"
	"tend/internal/catalog"
	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/report"
	"tend/internal/model/value"
)

const resavePause = 5 * time.Second

// Config is what a session needs.
type Config struct {
	lang.Config
	// Path is that of the node's own program. It is empty in a node that follows deploys.
	Path  string
	Audit bool
	Log   *slog.Logger
}

// Session belongs to one goroutine, except where its methods say otherwise.
type Session struct {
	// Engine is nil until the session has started.
	Engine *engine.Engine
	// Source is the file or folder of the running program.
	Source string
	// Dormant is set until anything has been deployed. The engine is told nothing
	// meanwhile, so that what an earlier program did is neither undone nor forgotten.
	Dormant atomic.Bool

	config  Config
	seen    *program.Observations
	running atomic.Pointer[program.Program]
	sent    int
	// resave is set while the policies' rulings cannot be saved.
	resave *time.Timer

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

// New has neither a program nor an engine yet.
func New(config Config) *Session {
	seen := program.NewObservations(program.Mode{DryRun: config.ReadOnly, Lasting: config.Hub != nil})
	return &Session{Source: config.Path, config: config, seen: seen, wake: make(chan struct{}, 1)}
}

// Running is nil until the session has started. It may be called from any goroutine.
func (s *Session) Running() *program.Program { return s.running.Load() }

// Sent counts the engine's updates.
func (s *Session) Sent() int { return s.sent }

// Mail says that React may have something to do.
func (s *Session) Mail() <-chan struct{} { return s.wake }

// Setting is for evaluating a program beside the running one, which it may replace. warden may be nil.
func (s *Session) Setting(warden catalog.Warden) program.Setting {
	return program.Setting{
		Fleet: s.config.Fleet, Patient: s.config.Hub == nil, Seen: s.seen, Previous: s.Running(), Warden: warden, Wake: s.InputChanged,
	}
}

// StartEngine starts an engine that reports to the session.
func (s *Session) StartEngine(config engine.Config) {
	config.OnReport = func(r engine.Report) { s.deliver(func(m *mailbox) { m.reports = append(m.reports, r) }) }
	config.Secrets = s.secrets
	s.Engine = engine.Start(config)
}

func (s *Session) secrets() []value.Value {
	if p := s.Running(); p != nil {
		return p.Evaluation.Secrets()
	}
	return nil
}

// deliver may be called from any goroutine.
func (s *Session) deliver(put func(*mailbox)) {
	s.mu.Lock()
	put(&s.mailbox)
	s.mu.Unlock()
	routine.Signal(s.wake)
}

// InputChanged may be called from any goroutine.
func (s *Session) InputChanged() { s.deliver(func(m *mailbox) { m.stale = true }) }

// HasMail may be called from any goroutine.
func (s *Session) HasMail() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mailbox.stale || len(s.mailbox.reports) > 0
}

// Adopt makes p the running program. The update has the difference.
func (s *Session) Adopt(p *program.Program, update engine.Update) {
	update.Spare = append(slices.Clone(p.Compiled.Files()), s.config.StateDir)
	if folder, err := filepath.Abs(programFolder(s.Source)); err == nil {
		update.Spare = append(update.Spare, folder)
	}
	p.Evaluation.Shed()
	previous := s.running.Swap(p)
	// At a start there is no last good program to keep, so an empty file only casts doubt on removals.
	if empty := p.Compiled.EmptyFiles(); previous == nil && len(empty) > 0 {
		s.config.Log.Warn("a source file is empty, as after a save that failed; any undo or purge needs confirmation", "file", empty[0])
		update.Doubtful = true
	}
	update.Cause = s.loadCause(previous, update)
	previous.Close()
	s.Send(update)
}

// loadCause says what brings a whole program in.
func (s *Session) loadCause(previous *program.Program, update engine.Update) string {
	switch {
	case update.RollBack != 0 && s.sent > 0:
		return "rollback"
	case update.Begin != 0:
		return "deploy"
	case previous == nil || s.sent == 0:
		return "start"
	case s.config.Path == "" && previous.Compiled.Folder() != s.Running().Compiled.Folder():
		return "deploy"
	}
	return "reload"
}

func programFolder(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path
	}
	return filepath.Dir(path)
}

// Send passes an update to the engine, with what the running program has to add.
func (s *Session) Send(update engine.Update) {
	if s.Dormant.Load() {
		return
	}
	s.sent++
	p := s.Running()
	s.saveRulings(p)
	p.Brief(&update)
	s.Engine.Update(update)
}

// saveRulings sees that another update follows one whose save has failed.
func (s *Session) saveRulings(p *program.Program) {
	switch err := p.Catalog.SaveRulings(); {
	case err == nil:
		s.resave = nil
	case s.resave == nil:
		s.config.Log.Warn("cannot record what policies have allowed; will keep trying", "error", err)
		s.resave = time.AfterFunc(resavePause, s.InputChanged)
	default:
		s.resave.Reset(resavePause)
	}
}

// React takes in changed inputs and the engine's reports, and passes on what follows from them.
func (s *Session) React(ctx context.Context) {
	s.mu.Lock()
	mail := s.mailbox
	s.mailbox = mailbox{}
	s.mu.Unlock()

	update := engine.Update{Cause: "input"}
	p := s.Running()
	for _, r := range mail.reports {
		if r.Withheld {
			update.Release = append(update.Release, r.ID)
		}
		p.Note(r)
	}
	// An evaluation that was cut off may have missed inputs, and must not reach the host.
	if update.Delta = p.Advance(ctx); ctx.Err() == nil {
		s.Send(update)
	}
}

// Report joins the engine's outcomes with the program's holds and positions. It may be called from any goroutine.
func (s *Session) Report() report.Report {
	if s.Dormant.Load() {
		r := report.New(nil)
		r.Converged, r.Pauses, r.Audit = true, s.Engine.Snapshot().Pauses, s.config.Audit
		return r
	}
	r := s.Engine.Snapshot()
	s.Running().Annotate(&r)
	return r
}
