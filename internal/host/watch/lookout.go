package watch

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// After listenBurst reads in quick succession the lookout reads once every listenPace. The kernel
	// merges what one process does to one file meanwhile, so a busy neighbour costs next to nothing.
	listenBurst, listenPace = 200, 10 * time.Millisecond
	// After a sighting the lookout rests until the look that follows has ended, so that a repair's own writes do not wake it.
	longestRest = 3 * time.Millisecond
	// acquaintance is how long a pid is taken to mean the same process: far too short for pids to come round.
	acquaintance = 50 * time.Millisecond
	// longestEvent has room for a handle, a name and a pidfd.
	longestEvent = 512
	// mostReads bounds one hearing.
	mostReads = 8
)

// lookout reads fanotify's events, and leaves them with the subscriptions that they concern.
type lookout struct {
	hub *Hub
	// stop is an eventfd.
	stop   *os.File
	looked signal
	self   int
	// blind is set if /proc tells of other processes than the pids mean.
	blind bool

	// mu keeps the events in order. It guards the rest, and the subscriptions' sightings.
	mu     sync.Mutex
	fd     int
	buffer [8 * longestEvent]byte
	// recent has the processes that were looked up last. So one that writes a
	// temporary file, renames it and ends is known from before it was in a hurry.
	recent [4]acquainted
	next   int
	// lostAt is when the kernel last dropped events.
	lostAt time.Time
}

type acquainted struct {
	Process
	at time.Time
}

// startLookout takes the descriptor over. The hub's lock is held.
func (h *Hub) startLookout(fd int) error {
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return errors.Join(err, unix.Close(fd))
	}
	l := &lookout{hub: h, fd: fd, stop: os.NewFile(uintptr(stop), "stop"), looked: newSignal(), self: os.Getpid(), blind: !procIsOurs()}
	h.lookout.Store(l)
	h.workers.Go(func() { l.run(fd, stop) })
	return nil
}

// run has a thread of its own, which ends with it. Most writers end within a fraction
// of a millisecond, so the thread asks the scheduler to be let in ahead of them.
func (l *lookout) run(fd, stop int) {
	runtime.LockOSThread()
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Nice: -20, Runtime: uint64(100 * time.Microsecond), Flags: unix.SCHED_FLAG_RESET_ON_FORK}, 0)
	// paidUntil is a leaky bucket, kept as the time at which it will be empty.
	var paidUntil time.Time
	for l.hub.ctx.Err() == nil {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(stop), Events: unix.POLLIN}}, -1)
		l.looked.lower()
		if _, sighted := l.hear(); sighted {
			select {
			case <-l.looked:
			case <-time.After(longestRest):
			}
		}
		now := time.Now()
		if paidUntil.Before(now) {
			paidUntil = now
		}
		paidUntil = paidUntil.Add(listenPace)
		time.Sleep(paidUntil.Sub(now) - listenBurst*listenPace)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, l.fd = errors.Join(unix.Close(fd), l.stop.Close()), -1
}

// catchUp takes in what has happened so far, and reports whether it could.
func (l *lookout) catchUp() bool {
	emptied, _ := l.hear()
	return emptied
}

// hear reads some events, and reports whether there are no more, and whether any concerned a subscription.
func (l *lookout) hear() (emptied, sighted bool) {
	var due []*Subscription
	l.mu.Lock()
	for range mostReads {
		n, err := unix.Read(l.fd, l.buffer[:])
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			l.lostAt = time.Now()
		}
		for event := range fanotifyEvents(l.buffer[:max(n, 0)]) {
			due = append(due, l.take(&event)...)
		}
		if emptied = n <= len(l.buffer)-longestEvent; emptied {
			break
		}
	}
	l.mu.Unlock()
	// So a check begins after every sighting, and if that finds nothing wrong, the sighting is dropped.
	for _, s := range due {
		s.wake()
	}
	return emptied, len(due) > 0
}

// take gives the subscriptions that have seen another process at work.
func (l *lookout) take(event *fanotifyEvent) []*Subscription {
	if event.pidfd >= 0 {
		defer unix.Close(event.pidfd)
	}
	seen := sighting{mask: event.mask, at: time.Now(), own: event.pid == l.self}
	if event.mask&unix.FAN_Q_OVERFLOW != 0 {
		l.lostAt = seen.at
		return nil
	}
	l.hub.mu.Lock()
	witnesses := l.hub.trie.marks.witnesses(event)
	l.hub.mu.Unlock()
	switch {
	case seen.own:
	case len(witnesses) == 1 && witnesses[0].hasJustSeen(event.pid, seen.at):
		seen.by.PID = event.pid
	case len(witnesses) > 0 || event.mask&unix.FAN_CREATE != 0:
		seen.by = l.identify(event, seen.at)
	}
	for _, s := range witnesses {
		s.sight(seen)
	}
	if seen.own {
		return nil
	}
	return witnesses
}

func (l *lookout) identify(event *fanotifyEvent, now time.Time) Process {
	known := Process{PID: event.pid}
	for _, p := range l.recent {
		if p.PID == event.pid && now.Sub(p.at) < acquaintance {
			known = p.Process
		}
	}
	if event.pidfd < 0 || l.blind {
		return known
	}
	// It is looked up afresh, since it may have become another program or user.
	if fresh := inspectProcess(event.pid, event.pidfd); fresh.Executable != "" || known.Command == "" {
		known = fresh
		l.next = (l.next + 1) % len(l.recent)
		for i := range l.recent {
			if l.recent[i].PID == event.pid {
				l.next = i
			}
		}
		l.recent[l.next] = acquainted{known, now}
	}
	return known
}

func (l *lookout) close() {
	if l != nil {
		_, _ = l.stop.Write([]byte{1, 0, 0, 0, 0, 0, 0, 1})
	}
}
