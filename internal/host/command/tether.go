package command

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// tether has the kernel kill a process group if tend dies, however it dies,
// until release is called. Where that fails, Pdeathsig still takes the leader.
//
// It is a pipe of which tend holds both ends. When one end closes, the kernel
// signals the owner of the other, and here the group owns both. The kernel
// refers to the group itself, so a later one with the same id is safe.
func tether(group int) (release func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	set := func(option, value int) {
		for _, end := range ends {
			_, _ = unix.FcntlInt(uintptr(end), option, value) // The group may have ended already.
		}
	}
	set(unix.F_SETOWN, -group)
	set(unix.F_SETSIG, int(syscall.SIGKILL))
	set(unix.F_SETFL, unix.O_ASYNC)
	return func() {
		set(unix.F_SETFL, 0)
		unix.Close(ends[0])
		unix.Close(ends[1])
	}
}
