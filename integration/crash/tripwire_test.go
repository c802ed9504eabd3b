package crash

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// moment is when a process is killed: after so many changes to files, and then so much longer.
type moment struct {
	changes int
	// onHost counts only the changes to managed files, which those in the state folder outnumber.
	onHost bool
	delay  time.Duration
}

// tripwire has the kernel stop a process at each change that it makes in a folder. So a kill
// lands where it is meant to, however busy the machine is.
type tripwire struct {
	fd      int
	root    string
	folders map[uint32]string
	// These count the changes so far.
	all, onHost int
}

const changeEvents = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_MOVED_TO | unix.IN_DELETE

func newTripwire(root string) (*tripwire, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	w := &tripwire{fd: fd, root: root, folders: map[uint32]string{}}
	if err == nil {
		w.watch(filepath.Join(root, watchedFolder))
	}
	return w, err
}

func (w *tripwire) close() { _ = unix.Close(w.fd) }

func (w *tripwire) watch(folder string) {
	// A folder that goes meanwhile has nothing more to tell.
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if wd, err := unix.InotifyAddWatch(w.fd, path, changeEvents); err == nil {
				w.folders[uint32(wd)] = path
			}
		}
		return nil
	})
}

func (w *tripwire) aimAt(pid int) error {
	_, owner := unix.FcntlInt(uintptr(w.fd), unix.F_SETOWN, pid)
	_, signal := unix.FcntlInt(uintptr(w.fd), unix.F_SETSIG, int(unix.SIGSTOP))
	_, flags := unix.FcntlInt(uintptr(w.fd), unix.F_SETFL, unix.O_ASYNC|unix.O_NONBLOCK)
	return errors.Join(owner, signal, flags)
}

// follow returns when the child has ended, and reports whether it lasted until the moment. It does not reap it.
func (w *tripwire) follow(pid int, at moment) (tripped bool, err error) {
	const stopped = 5 // CLD_STOPPED
	for {
		var info unix.Siginfo
		switch err := unix.Waitid(unix.P_PID, pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil); {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil || info.Code != stopped:
			return false, err
		}
		if w.count(); w.onHost >= at.changes || !at.onHost && w.all >= at.changes {
			break
		}
		if err := unix.Kill(pid, unix.SIGCONT); err != nil {
			return false, err
		}
	}
	if at.delay > 0 {
		_, err = unix.FcntlInt(uintptr(w.fd), unix.F_SETFL, unix.O_NONBLOCK)
		err = errors.Join(err, unix.Kill(pid, unix.SIGCONT))
		time.Sleep(at.delay)
	}
	return true, errors.Join(err, unix.Kill(pid, unix.SIGKILL))
}

func (w *tripwire) count() {
	var buffer [1 << 14]byte
	for {
		n, err := unix.Read(w.fd, buffer[:])
		if err != nil {
			return
		}
		for events := buffer[:n]; len(events) > 0; {
			wd, mask, size := binary.NativeEndian.Uint32(events), binary.NativeEndian.Uint32(events[4:]), binary.NativeEndian.Uint32(events[12:])
			name := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:][:size])
			events = events[unix.SizeofInotifyEvent+size:]
			if w.all++; strings.HasPrefix(w.folders[wd], filepath.Join(w.root, hostFolder)) {
				w.onHost++
			}
			if mask&unix.IN_ISDIR != 0 && mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
				w.watch(filepath.Join(w.folders[wd], name))
			}
		}
	}
}
