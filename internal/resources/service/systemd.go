package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/godbus/dbus/v5"

	"tend/internal/base/routine"
	"tend/resource"
)

// reconnectPatience is how long systemd may be out of reach, as it is while it re-executes.
const reconnectPatience = 10 * time.Second

var errNoSystemd = errors.New("systemd is not running on this host; the process kind supervises a command without it")

// systemd is the connection that all services share, and the feed of their events.
type systemd struct {
	runDir  string
	signals *signals

	dialing turn
	conn    *dbus.Conn

	reloading turn
	// reloadsBegun numbers the reloads, and lastReload is the latest to have succeeded.
	reloadsBegun atomic.Uint64
	lastReload   uint64
}

func newSystemd(runDir string) *systemd {
	return &systemd{runDir: runDir, signals: newSignals(), dialing: make(turn, 1), reloading: make(turn, 1)}
}

// turn is a lock whose wait ends with a context.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }

// connection gives the shared connection, and makes it if there is none or it was lost.
func (s *systemd) connection(ctx context.Context) (*dbus.Conn, error) {
	if err := s.dialing.take(ctx); err != nil {
		return nil, err
	}
	defer s.dialing.release()
	if s.conn != nil && s.conn.Connected() {
		return s.conn, nil
	}
	if _, err := os.Stat(s.runDir + "/system"); err != nil {
		return nil, errNoSystemd
	}
	ctx, cancel := context.WithTimeout(ctx, reconnectPatience)
	defer cancel()
	for {
		conn, err := dial(ctx, s.runDir+"/private", s.signals)
		if err == nil {
			s.conn = conn
			return conn, nil
		}
		// Only a systemd that was there before is worth waiting for.
		if s.conn == nil || !routine.Sleep(ctx, 20*time.Millisecond) {
			s.conn = nil
			return nil, fmt.Errorf("cannot reach systemd: %w", err)
		}
	}
}

// call calls a method, again if the connection was lost under it. So it must be safe to repeat.
func (s *systemd) call(ctx context.Context, object dbus.ObjectPath, method string, args ...any) *dbus.Call {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		conn, err := s.connection(ctx)
		if err != nil {
			return &dbus.Call{Err: err}
		}
		call := conn.Object(busName, object).CallWithContext(ctx, method, 0, args...)
		if call.Err == nil || isRefusal(call.Err) || ctx.Err() != nil || attempt == attempts {
			return call
		}
		conn.Close()
	}
}

func (s *systemd) manage(ctx context.Context, method string, args ...any) *dbus.Call {
	return s.call(ctx, managerObject, managerInterface+"."+method, args...)
}

// reloadNow has systemd read its unit files. Those who ask while a reload is under way share the next one.
func (s *systemd) reloadNow(ctx context.Context) error {
	asked := s.reloadsBegun.Load()
	return s.reloadIf(ctx, func() (bool, error) { return s.lastReload <= asked, nil })
}

// reloadFor has systemd read its unit files, unless another unit's reload has served this one too.
func (s *systemd) reloadFor(ctx context.Context, stale *unit) error {
	return s.reloadIf(ctx, func() (bool, error) {
		u, err := s.describe(ctx, stale.id)
		return err == nil && u.isStale(), err
	})
}

func (s *systemd) reloadIf(ctx context.Context, stillNeeded func() (bool, error)) error {
	if err := s.reloading.take(ctx); err != nil {
		return err
	}
	defer s.reloading.release()
	if needed, err := stillNeeded(); !needed {
		return err
	}
	number := s.reloadsBegun.Add(1)
	if err := s.manage(ctx, "Reload").Err; err != nil {
		return fmt.Errorf("daemon-reload: %w", err)
	}
	s.lastReload = number
	return nil
}

// Run implements resource.Feed.
func (s *systemd) Run(ctx context.Context, publisher resource.Publisher) error {
	defer s.signals.audience.Join(publisher)()
	for reconnected := false; ; reconnected = true {
		conn, err := s.connection(ctx)
		if err != nil {
			return err
		}
		if publisher.Ready(); reconnected {
			publisher.PublishAll()
		}
		select {
		case <-ctx.Done():
			return nil
		case err := <-s.signals.faults:
			return err
		case <-conn.Context().Done():
		}
	}
}

func (s *systemd) String() string { return "systemd" }
