package watch

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Writers tells whether other users' files are being written, which
// ReadSettled cannot: the kernel grants a lease only to root and the owner.
// It follows close-after-write events, which fsnotify does not offer, on an
// inotify instance of its own; with no such files it has none. It is for one goroutine.
type Writers struct {
	fd int
	// writtenAt has every followed file, with the time of its last write if it has not been closed since.
	writtenAt map[watchedName]time.Time
}

type watchedName struct {
	folder int32
	name   string
}

// FollowWriters starts on those of files that belong to others. A file that cannot be followed counts as closed.
func FollowWriters(files []string) *Writers {
	w := &Writers{fd: -1, writtenAt: map[watchedName]time.Time{}}
	for _, file := range files {
		var stat unix.Stat_t
		resolved, err := filepath.EvalSymlinks(file)
		if os.Geteuid() == 0 || err != nil || unix.Stat(resolved, &stat) != nil || int(stat.Uid) == os.Geteuid() {
			continue
		}
		if w.fd < 0 {
			if w.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
				break
			}
		}
		if folder, err := unix.InotifyAddWatch(w.fd, filepath.Dir(resolved), unix.IN_MODIFY|unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO); err == nil {
			w.writtenAt[watchedName{int32(folder), filepath.Base(resolved)}] = time.Time{}
		}
	}
	return w
}

// Busy reports whether a file has been written to and not closed, for as long as ReadSettled would wait.
func (w *Writers) Busy() bool {
	if w == nil || w.fd < 0 {
		return false
	}
	buffer := make([]byte, 16<<10)
	for {
		length, err := unix.Read(w.fd, buffer)
		if err != nil {
			break
		}
		w.take(buffer[:length])
	}
	for _, at := range w.writtenAt {
		if time.Since(at) < openQuiet {
			return true
		}
	}
	return false
}

func (w *Writers) take(events []byte) {
	for len(events) > 0 {
		var event unix.InotifyEvent
		header, err := binary.Decode(events, binary.NativeEndian, &event)
		if err != nil || int64(event.Len) > int64(len(events)-header) {
			return
		}
		end := header + int(event.Len)
		file := watchedName{event.Wd, string(bytes.TrimRight(events[header:end], "\x00"))}
		if _, followed := w.writtenAt[file]; followed {
			if w.writtenAt[file] = (time.Time{}); event.Mask&unix.IN_MODIFY != 0 {
				w.writtenAt[file] = time.Now()
			}
		}
		events = events[end:]
	}
}

// Close ends the following. It is nil-safe.
func (w *Writers) Close() {
	if w != nil && w.fd >= 0 {
		_ = unix.Close(w.fd)
	}
}
