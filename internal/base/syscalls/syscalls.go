// Package syscalls has what the packages that work on bare descriptors share.
package syscalls

import (
	"errors"
	"strconv"
	"syscall"
)

// Uninterrupted repeats a call that a signal cut short, as happens on network and FUSE filesystems.
func Uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// ProcPath names what a descriptor of this process is open on, however that has been renamed since.
func ProcPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
