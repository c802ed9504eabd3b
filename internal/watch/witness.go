package watch

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// After listenBurst reads in quick succession the lookout reads once every listenPace. The kernel
	// merges what one process does to one file meanwhile, so a busy neighbour costs next to nothing.
	listenBurst, listenPace = 200, 10 * time.Millisecond
	// acquaintance is how long a pid is taken to mean the same process: far too short for pids to come round.
	acquaintance = 50 * time.Millisecond
	// longestEvent has room for a handle, a name and a pidfd.
	longestEvent = 512
	// mostReads bounds one hearing.
	mostReads = 8
)

// marks has fanotify report on the folders of witnessed paths. The hub's lock guards it.
type marks struct {
	log    *slog.Logger
	listen func(fd int)
	// fd is negative if there is no group. opened is set once there has been an attempt.
	fd     int
	opened bool
	// folders has several nodes for one that is reached by several names.
	folders map[folderKey][]*node
}

func (m *marks) add(dir *node) {
	if !m.opened {
		var err error
		if m.fd, err = openFanotify(); err != nil {
			m.log.Debug("fanotify is not available, so the writers of files stay unknown", "error", err)
		} else {
			m.listen(m.fd)
		}
		m.opened, m.folders = true, map[folderKey][]*node{}
	}
	if m.fd < 0 || dir.marked {
		return
	}
	dir.marked = true
	if err := withFolder(dir, func(fd int, key folderKey) error {
		if err := unix.FanotifyMark(m.fd, unix.FAN_MARK_ADD, markedEvents, fd, ""); err != nil {
			return err
		}
		dir.key, m.folders[key] = key, append(m.folders[key], dir)
		return nil
	}); err != nil {
		m.log.Debug("the writers of files in a folder stay unknown", "folder", dir.path, "error", err)
	}
}

func (m *marks) remove(dir *node) {
	key := dir.key
	if dir.marked, dir.key = false, ""; key == "" {
		return
	}
	if m.folders[key] = slices.DeleteFunc(m.folders[key], func(n *node) bool { return n == dir }); len(m.folders[key]) == 0 {
		delete(m.folders, key)
		// A folder that has been moved away keeps its mark until it is deleted, and its events are passed over.
		_ = withFolder(dir, func(fd int, _ folderKey) error {
			return unix.FanotifyMark(m.fd, unix.FAN_MARK_REMOVE, markedEvents, fd, "")
		})
	}
}

// witnesses gives the subscriptions that want to know who caused an event.
func (m *marks) witnesses(event *fanotifyEvent) (found []*Subscription) {
	for _, n := range m.folders[folderKey(event.folder)] {
		if string(event.name) != "." {
			n = n.children[string(event.name)]
		}
		if n == nil {
			continue
		}
		for h := n.hooks; h != nil; h = h.next {
			if h.target.witnessed {
				found = append(found, h.target.subscription)
			}
		}
	}
	return found
}

// lookout reads fanotify's events, and leaves them with the subscriptions that they concern.
type lookout struct {
	hub  *Hub
	file *os.File
	conn syscall.RawConn
	self int
	// blind is set if /proc tells of other processes than the pids mean.
	blind bool

	// mu keeps the events in order. It guards the rest, and the subscriptions' sightings.
	mu     sync.Mutex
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
func (h *Hub) startLookout(fd int) {
	l := &lookout{hub: h, file: os.NewFile(uintptr(fd), "fanotify"), self: os.Getpid(), blind: !procIsOurs()}
	l.conn, _ = l.file.SyscallConn() // It fails only for a nil file.
	h.lookout.Store(l)
	h.workers.Go(l.run)
}

func (l *lookout) run() {
	// paidUntil is a leaky bucket, kept as the time at which it will be empty.
	var paidUntil time.Time
	_ = l.conn.Read(func(fd uintptr) bool {
		for emptied := false; !emptied && l.hub.ctx.Err() == nil; {
			now := time.Now()
			if paidUntil.Before(now) {
				paidUntil = now
			}
			paidUntil = paidUntil.Add(listenPace)
			time.Sleep(paidUntil.Sub(now) - listenBurst*listenPace)
			emptied = l.hear(int(fd))
		}
		return false
	})
}

// catchUp takes in what has happened so far, and reports whether it could.
func (l *lookout) catchUp() (emptied bool) {
	_ = l.conn.Control(func(fd uintptr) { emptied = l.hear(int(fd)) })
	return emptied
}

// hear reads some events, and reports whether there are no more.
func (l *lookout) hear(fd int) (emptied bool) {
	var due []*Subscription
	l.mu.Lock()
	for range mostReads {
		n, err := unix.Read(fd, l.buffer[:])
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
	return emptied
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
	if !seen.own && (len(witnesses) > 0 || event.mask&unix.FAN_CREATE != 0) {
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
		l.file.Close()
	}
}
