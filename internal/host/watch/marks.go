package watch

import (
	"log/slog"
	"slices"

	"golang.org/x/sys/unix"
)

// marks has fanotify report on the folders of witnessed paths. The hub's lock guards it.
type marks struct {
	log    *slog.Logger
	listen func(fd int) error
	// fd is negative if there is no group. opened is set once there has been an attempt.
	fd     int
	opened bool
	// folders has several nodes for one that is reached by several names.
	folders map[folderKey][]*node
}

func (m *marks) add(dir *node) {
	if !m.opened {
		fd, err := openFanotify()
		if err == nil {
			err = m.listen(fd)
		}
		if m.fd, m.opened, m.folders = fd, true, map[folderKey][]*node{}; err != nil {
			m.fd = -1
			m.log.Debug("fanotify is not available, so the writers of files stay unknown", "error", err)
		}
	}
	if m.fd < 0 || dir.marked {
		return
	}
	dir.marked = true
	key, err := dir.mark(m.fd, unix.FAN_MARK_ADD)
	if err != nil {
		m.log.Debug("the writers of files in a folder stay unknown", "folder", dir.path, "error", err)
		return
	}
	dir.key, m.folders[key] = key, append(m.folders[key], dir)
}

func (m *marks) remove(dir *node) {
	key := dir.key
	if dir.marked, dir.key = false, ""; key == "" {
		return
	}
	if m.folders[key] = slices.DeleteFunc(m.folders[key], func(n *node) bool { return n == dir }); len(m.folders[key]) == 0 {
		delete(m.folders, key)
		// A folder that has been moved away keeps its mark until it is deleted, and its events are passed over.
		_, _ = dir.mark(m.fd, unix.FAN_MARK_REMOVE)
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
