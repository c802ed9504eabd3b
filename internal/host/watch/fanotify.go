package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"

	"golang.org/x/sys/unix"
)

const (
	// contentEvents may have changed what a file holds, and entryEvents which file a name stands for.
	contentEvents = unix.FAN_MODIFY
	entryEvents   = unix.FAN_CREATE | unix.FAN_DELETE | unix.FAN_MOVED_FROM | unix.FAN_MOVED_TO
	markedEvents  = contentEvents | entryEvents | unix.FAN_ATTRIB | unix.FAN_EVENT_ON_CHILD | unix.FAN_ONDIR

	// atHandleFID asks for a handle as fanotify gives it, even where it could not be opened. It came with Linux 6.5.
	atHandleFID = 0x200
)

// folderKey is a folder as fanotify names it: the filesystem's ID, then a struct file_handle.
type folderKey string

// openFanotify makes a group that only listens, so that no writer ever waits for it.
func openFanotify() (fd int, err error) {
	// Unlimited marks take CAP_SYS_ADMIN, without which the kernel would not name other processes anyway.
	const flags = unix.FAN_CLASS_NOTIF | unix.FAN_CLOEXEC | unix.FAN_NONBLOCK | unix.FAN_REPORT_DFID_NAME | unix.FAN_UNLIMITED_MARKS
	if fd, err = unix.FanotifyInit(flags|unix.FAN_REPORT_PIDFD, unix.O_RDONLY); errors.Is(err, unix.EINVAL) {
		return unix.FanotifyInit(flags, unix.O_RDONLY)
	}
	return fd, err
}

// mark adds or removes the mark on a folder, provided that its path still leads there, and names it.
func (n *node) mark(group int, how uint) (folderKey, error) {
	path, id := n.path, n.id
	return ask(n.remote, func() (folderKey, error) { return markFolder(group, how, path, id) })
}

func markFolder(group int, how uint, path string, want inode) (folderKey, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	var filesystem unix.Statfs_t
	if err := errors.Join(unix.Fstat(fd, &stat), unix.Fstatfs(fd, &filesystem)); err != nil {
		return "", err
	}
	if id, _ := identify(&stat); id != want {
		return "", errMoved
	}
	handle, _, err := unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH|atHandleFID)
	if errors.Is(err, unix.EINVAL) {
		handle, _, err = unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH)
	}
	if err != nil {
		return "", err
	}
	var key []byte
	for _, word := range [...]int32{filesystem.Fsid.Val[0], filesystem.Fsid.Val[1], int32(handle.Size()), handle.Type()} {
		key = binary.NativeEndian.AppendUint32(key, uint32(word))
	}
	return folderKey(append(key, handle.Bytes()...)), unix.FanotifyMark(group, how, markedEvents, fd, "")
}

// fanotifyEvent lies in the buffer that it was read into.
type fanotifyEvent struct {
	mask uint64
	// pid is zero for a process outside this pid namespace. pidfd is negative if there is none.
	pid, pidfd   int
	folder, name []byte
}

// fanotifyEvents decodes what a read gave. The caller must close each pidfd.
func fanotifyEvents(text []byte) iter.Seq[fanotifyEvent] {
	order := binary.NativeEndian
	return func(yield func(fanotifyEvent) bool) {
		for len(text) >= unix.FAN_EVENT_METADATA_LEN {
			start, length := int64(order.Uint16(text[6:])), int64(order.Uint32(text))
			if start < unix.FAN_EVENT_METADATA_LEN || length < start || length > int64(len(text)) {
				return
			}
			event := fanotifyEvent{mask: order.Uint64(text[8:]), pid: int(int32(order.Uint32(text[20:]))), pidfd: unix.FAN_NOPIDFD}
			event.takeRecords(text[start:length])
			if text = text[length:]; !yield(event) {
				return
			}
		}
	}
}

// takeRecords passes over a record that is shorter than its type needs.
func (e *fanotifyEvent) takeRecords(records []byte) {
	const recordHeader, pidfdSize, keyHeader = 4, 4, 16
	order := binary.NativeEndian
	for len(records) >= recordHeader {
		length := int(order.Uint16(records[2:]))
		if length < recordHeader || length > len(records) {
			return
		}
		switch kind, info := records[0], records[recordHeader:length]; {
		case kind == unix.FAN_EVENT_INFO_TYPE_PIDFD && len(info) >= pidfdSize:
			e.pidfd = int(int32(order.Uint32(info)))
		case kind == unix.FAN_EVENT_INFO_TYPE_DFID_NAME && len(info) >= keyHeader:
			end := min(keyHeader+int64(order.Uint32(info[8:])), int64(len(info)))
			e.folder = info[:end]
			e.name, _, _ = bytes.Cut(info[end:], []byte{0})
		}
		records = records[length:]
	}
}
