package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/base/routine"
	"tend/resource"
)

// The values of the provider field.
const (
	detected    = "auto"
	aptProvider = "apt"
	dnfProvider = "dnf"
)

// host is the package managers that a host may have.
type host struct{ apt, dnf *system }

func newHost() *host {
	return &host{apt: newSystem(aptProvider, &apt{}), dnf: newSystem(dnfProvider, &dnf{})}
}

func (h *host) pick(provider string) (*system, error) {
	switch {
	case provider == aptProvider, provider == detected && hasContent(dpkgStatus):
		return h.apt, nil
	case provider == dnfProvider, provider == detected && exists("/usr/bin/dnf"):
		return h.dnf, nil
	case provider == detected:
		return nil, errors.New("this host has neither apt nor dnf")
	}
	return nil, fmt.Errorf("there is no package provider %q", provider)
}

// system is a manager, and what all its resources share.
type system struct {
	manager
	name string
	// turn is held while tend itself uses the manager's locks.
	turn chan struct{}

	mu sync.Mutex
	// busySince and busyLast bound the time for which another process has been seen to hold a lock.
	busySince, busyLast time.Time
	lastRefresh         time.Time
}

func newSystem(name string, m manager) *system {
	return &system{manager: m, name: name, turn: make(chan struct{}, 1)}
}

// exclusively calls do once neither tend nor anyone else is using the manager.
func (s *system) exclusively(ctx context.Context, env *resource.Env, patience time.Duration, do func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return resource.Untouched(ctx.Err())
	}
	if err := s.awaitLock(ctx, env, patience); err != nil {
		return resource.Untouched(err)
	}
	return do()
}

// awaitLock polls, since the kernel tells of a lock's release only to one who then takes it.
func (s *system) awaitLock(ctx context.Context, env *resource.Env, patience time.Duration) error {
	const interval = 25 * time.Millisecond
	for holder := s.lockHolder(); holder != 0; holder = s.lockHolder() {
		waited := s.busyFor()
		if waited == 0 {
			env.Log.Info("waiting for the package manager's lock", "holder", processName(holder))
		}
		if waited >= patience {
			return fmt.Errorf("%s is still locked by %s after %s", s.name, processName(holder), patience)
		}
		if !routine.Sleep(ctx, interval) {
			return fmt.Errorf("waiting for the lock that %s holds: %w", processName(holder), ctx.Err())
		}
	}
	return nil
}

// busyFor counts from the first of an unbroken series of looks, so that a batch waits once, not once a package.
func (s *system) busyFor() time.Duration {
	const longestGap = time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.busyLast) > longestGap {
		s.busySince = now
	}
	s.busyLast = now
	return now.Sub(s.busySince)
}

// refreshIndex refreshes the whole index unless that was tried within the given time, and reports whether it tried.
func (s *system) refreshIndex(ctx context.Context, env *resource.Env, within time.Duration) (tried bool, err error) {
	if s.triedWithin(within) {
		return false, nil
	}
	s.mu.Lock()
	s.lastRefresh = time.Now()
	s.mu.Unlock()
	if err := s.refresh(ctx); err != nil {
		env.Log.Warn("the package index was not fully refreshed", "error", err)
		return true, fmt.Errorf("the index was not fully refreshed: %w", err)
	}
	return true, keepNote(ctx, env, s.refreshNote(env), time.Now().UTC().Format(time.RFC3339Nano))
}

func (s *system) triedWithin(period time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastRefresh) < period
}

// refreshNote is a file that is as old as the last refresh.
func (s *system) refreshNote(env *resource.Env) string {
	return filepath.Join(env.StateDir, s.name+".refreshed")
}

// keepIndexFresh refreshes an index that is older than age. If that fails, the old one serves.
func (s *system) keepIndexFresh(ctx context.Context, env *resource.Env, age, patience time.Duration) {
	const retryAfter = 5 * time.Minute
	pause := min(age, retryAfter)
	if note, err := os.Stat(s.refreshNote(env)); err == nil && time.Since(note.ModTime()).Abs() < age && s.hasIndex() || s.triedWithin(pause) {
		return
	}
	_ = s.exclusively(ctx, env, patience, func() error { // the failure is in the log
		_, err := s.refreshIndex(ctx, env, pause)
		return err
	})
}

// recordLockHolder gives the id of a process that has a write lock on one of the files, or 0.
func recordLockHolder(paths ...string) int {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			continue // one who may not see the lock cannot change packages either
		}
		lock := unix.Flock_t{Type: unix.F_RDLCK}
		err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
		file.Close()
		if err == nil && lock.Type != unix.F_UNLCK {
			if lock.Pid <= 0 {
				return -1 // it is in another namespace
			}
			return int(lock.Pid)
		}
	}
	return 0
}

func processName(pid int) string {
	name, err := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	if err != nil {
		return "another process"
	}
	return fmt.Sprintf("process %d (%s)", pid, strings.TrimSpace(string(name)))
}

func exists(path string) bool { return unix.Access(path, unix.F_OK) == nil }

func hasContent(path string) bool {
	found, err := os.Stat(path)
	return err == nil && found.Size() > 0
}
