package netlinkio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const (
	// queueSize is doubled by the kernel, and then holds some 2,500 events.
	queueSize = 1 << 20
	// drainLimit is more datagrams than the queue holds, so a drain sees all that came before it, and ends in a flood too.
	drainLimit = 8192
)

// Subscription is a socket that receives events. Drain and Close must not be called concurrently.
type Subscription struct {
	socket *socket
	// overrun lasts until the queue is empty: until then the kernel drops events without saying so again.
	overrun bool
}

// Subscribe joins multicast groups, numbered from 1 to 32.
func Subscribe(protocol int, groups ...int) (*Subscription, error) {
	var mask uint32
	for _, group := range groups {
		mask |= 1 << (group - 1)
	}
	s, err := open(protocol, mask)
	if err != nil {
		return nil, err
	}
	if unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, queueSize) != nil {
		// A smaller queue only overruns sooner.
		_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF, queueSize)
	}
	if err := unix.SetNonblock(s.fd, true); err != nil {
		unix.Close(s.fd)
		return nil, err
	}
	return &Subscription{socket: s}, nil
}

// Close leaves the groups.
func (s *Subscription) Close() { unix.Close(s.socket.fd) }

// Drained is how a drain ended.
type Drained struct {
	// Lost is set when events were dropped, and More when some are still queued.
	Lost, More bool
}

// Drain passes on the events that are queued, and never waits.
func (s *Subscription) Drain(each func(Message)) (Drained, error) {
	for range drainLimit {
		datagram, err := s.socket.receive()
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
			for m := range messages(datagram) {
				each(m)
			}
		}
	}
	return Drained{Lost: s.overrun, More: true}, nil
}

// Follow calls drain whenever events may be queued, until ctx ends or drain fails.
func (s *Subscription) Follow(ctx context.Context, drain func() (Drained, error)) error {
	// Closing a copy of the descriptor ends the wait, and leaves the socket to its owner.
	fd, err := unix.FcntlInt(uintptr(s.socket.fd), unix.F_DUPFD_CLOEXEC, 0)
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
