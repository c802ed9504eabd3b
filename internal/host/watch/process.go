package watch

import (
	"errors"
	"math"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Process is one that changed a file. It has no command line, since that may hold secrets.
type Process struct {
	// PID is zero for one outside tend's pid namespace.
	PID int
	// Command and Executable are empty, and the ids are nil, where it had ended before they could be read.
	Command, Executable string
	// UID is the effective one. LoginUID is that of whoever began its session, if anyone did.
	UID, LoginUID *int
}

// procIsOurs reports whether /proc counts pids as this process does.
func procIsOurs() bool {
	self, err := os.Readlink("/proc/self")
	return err == nil && self == strconv.Itoa(os.Getpid())
}

// inspectProcess reads the most telling things first, since the process may be about to end.
func inspectProcess(pid, pidfd int) Process {
	p := Process{PID: pid}
	folder, err := unix.Open("/proc/"+strconv.Itoa(pid), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return p
	}
	defer unix.Close(folder)
	// If the pidfd's process is still there, the pid has not passed to another, and the folder is its own for good.
	if err := unix.PidfdSendSignal(pidfd, 0, nil, 0); err != nil && !errors.Is(err, unix.EPERM) {
		return p
	}
	var buffer [unix.PathMax]byte
	read := func(name string) []byte {
		fd, err := unix.Openat(folder, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return nil
		}
		defer unix.Close(fd)
		n, _ := unix.Read(fd, buffer[:])
		return buffer[:max(n, 0)]
	}
	// The folder belongs to the effective user, but to root once the process has gone. So the name is read after it.
	var stat unix.Stat_t
	err = unix.Fstat(folder, &stat)
	name := read("comm")
	if err != nil || len(name) == 0 {
		return p
	}
	p.Command, p.UID = strings.TrimSuffix(string(name), "\n"), new(int(stat.Uid))
	if n, err := unix.Readlinkat(folder, "exe", buffer[:]); err == nil {
		p.Executable = strings.TrimSuffix(string(buffer[:n]), " (deleted)")
	}
	if id, err := strconv.ParseUint(string(read("loginuid")), 10, 32); err == nil && id != math.MaxUint32 {
		p.LoginUID = new(int(id))
	}
	return p
}
