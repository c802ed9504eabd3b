package service

import (
	"context"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"tend/internal/base/panics"
	"tend/internal/base/routine"
	"tend/internal/resources/internal/broadcast"
)

// signals hands systemd's signals to the feed's watchers, and to the runs that wait on a unit.
type signals struct {
	audience broadcast.Audience
	// faults has the panic that a signal has caused, until the feed fails with it.
	faults chan error

	mu sync.Mutex
	// aliases leads from each declared alias to its unit, which signals only under its own name.
	aliases   map[dbus.ObjectPath]dbus.ObjectPath
	followers map[*follower]struct{}
}

// follower collects the news of one unit.
type follower struct {
	signals *signals
	unit    dbus.ObjectPath
	news    chan struct{}
	// jobs has the results of the unit's jobs that have ended.
	jobs map[dbus.ObjectPath]string
}

func newSignals() *signals {
	return &signals{faults: make(chan error, 1), aliases: map[dbus.ObjectPath]dbus.ObjectPath{}, followers: map[*follower]struct{}{}}
}

// DeliverSignal implements dbus.SignalHandler. It runs in the library's goroutine, where a panic would end the daemon.
func (s *signals) DeliverSignal(_, member string, signal *dbus.Signal) {
	if err := panics.Catch("this kind", func() { s.take(member, signal) }); err != nil {
		select {
		case s.faults <- err:
		default:
		}
	}
}

// take finds no news in UnitNew and UnitRemoved: merely asking after a stopped unit causes both.
func (s *signals) take(member string, signal *dbus.Signal) {
	switch member {
	case "PropertiesChanged":
		s.announce(signal.Path, "", "")
	case "JobRemoved":
		var id uint32
		var job dbus.ObjectPath
		var unit, result string
		if dbus.Store(signal.Body, &id, &job, &unit, &result) == nil {
			s.announce(unitName(unit).object(), job, result)
		}
	case "Reloading", "UnitFilesChanged":
		s.audience.PublishAll()
	}
}

func (s *signals) announce(unit, endedJob dbus.ObjectPath, result string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.audience.Publish(string(unit))
	for alias, target := range s.aliases {
		if target == unit {
			s.audience.Publish(string(alias))
		}
	}
	for f := range s.followers {
		if f.unit != unit {
			continue
		}
		if endedJob != "" {
			f.jobs[endedJob] = result
		}
		routine.Signal(f.news)
	}
}

// noteAlias passes a unit's events on to the watchers of another of its names.
func (s *signals) noteAlias(alias, unit unitName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if from, to := alias.object(), unit.object(); s.aliases[from] != to {
		s.aliases[from] = to
		// Whatever happened since the unit was last read went unheard.
		s.audience.Publish(string(from))
	}
}

// follow starts a follower, which must be closed.
func (s *signals) follow(unit unitName) *follower {
	f := &follower{signals: s, unit: unit.object(), news: make(chan struct{}, 1), jobs: map[dbus.ObjectPath]string{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers[f] = struct{}{}
	return f
}

func (f *follower) close() {
	f.signals.mu.Lock()
	defer f.signals.mu.Unlock()
	delete(f.signals.followers, f)
}

// wait returns on news, after longest, or in any case soon, since signals are lost while systemd re-executes.
func (f *follower) wait(ctx context.Context, longest time.Duration) error {
	select {
	case <-f.news:
	case <-time.After(min(longest, time.Second)):
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// result says how a job ended, or is empty if that has not been heard.
func (f *follower) result(job dbus.ObjectPath) string {
	f.signals.mu.Lock()
	defer f.signals.mu.Unlock()
	return f.jobs[job]
}

// sawOtherThan reports whether any other job has ended.
func (f *follower) sawOtherThan(job dbus.ObjectPath) bool {
	f.signals.mu.Lock()
	defer f.signals.mu.Unlock()
	for ended := range f.jobs {
		if ended != job {
			return true
		}
	}
	return false
}
