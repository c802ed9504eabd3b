package nlconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	// queueSize is doubled by the kernel, and then holds some 2,500 events.
	queueSize = 1 << 20
	// drainLimit is more datagrams than the queue holds, so a drain sees all that came before it, and ends in a flood too.
	drainLimit = 8192
)

// Subscription is a socket that receives events. Drain must not be called concurrently with itself or Close.
type Subscription struct {
	fd     int
	buffer []byte
	// overrun lasts until the queue is empty: until then the kernel drops events without saying so again.
	overrun bool
}

// Subscribe joins multicast groups, numbered from 1 to 32. Those that the kernel lacks are passed over.
func Subscribe(protocol int, groups ...int) (*Subscription, error) {
	address := &unix.SockaddrNetlink{Family: unix.AF_NETLINK}
	for _, group := range groups {
		address.Groups |= 1 << (group - 1)
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return nil, fmt.Errorf("open a netlink socket: %w", err)
	}
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, queueSize) != nil {
		// A smaller queue only overruns sooner.
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, queueSize)
	}
	if err := unix.Bind(fd, address); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("subscribe to netlink events: %w", err)
	}
	return &Subscription{fd: fd, buffer: make([]byte, datagramSize)}, nil
}

// Close leaves the groups.
func (s *Subscription) Close() { unix.Close(s.fd) }

// Drained is how a drain ended.
type Drained struct {
	// Lost is set when events were dropped, and More when some are still queued.
	Lost, More bool
}

// Drain passes on the events that are queued, and never waits. It needs no look at
// the sender: only a process that may administer the network can send to these families.
func (s *Subscription) Drain(each func(Message)) (Drained, error) {
	for range drainLimit {
		n, err := unix.Read(s.fd, s.buffer)
		switch {
		case errors.Is(err, unix.EAGAIN):
			lost := s.overrun
			s.overrun = false
			return Drained{Lost: lost}, nil
		case errors.Is(err, unix.ENOBUFS):
			s.overrun = true
		case err != nil:
			return Drained{Lost: true}, fmt.Errorf("read netlink events: %w", err)
		case !s.overrun:
			s.overrun = split(s.buffer[:n], each) != nil
		}
	}
	return Drained{Lost: s.overrun, More: true}, nil
}

func split(datagram []byte, each func(Message)) error {
	messages, err := syscall.ParseNetlinkMessage(datagram)
	for _, m := range messages {
		header := netlink.Header{Type: netlink.HeaderType(m.Header.Type), Flags: netlink.HeaderFlags(m.Header.Flags), PID: m.Header.Pid}
		each(Message{Header: header, Data: m.Data})
	}
	return err
}

// Follow calls drain whenever events may be queued, until ctx ends or drain fails.
func (s *Subscription) Follow(ctx context.Context, drain func() (Drained, error)) error {
	// Closing a copy of the descriptor ends the wait, and leaves the socket to its owner.
	fd, err := unix.FcntlInt(uintptr(s.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "netlink")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	poller, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = poller.Read(func(uintptr) (done bool) {
		for drained := (Drained{More: true}); drained.More && failure == nil && ctx.Err() == nil; {
			drained, failure = drain()
		}
		return failure != nil
	})
	return cmp.Or(ctx.Err(), failure, err)
}
