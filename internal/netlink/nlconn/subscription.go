package nlconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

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
	socket *netlink.Conn
	raw    syscall.RawConn
	// fd is the socket's, and lasts until Close.
	fd     int
	buffer []byte
	// overrun lasts until the queue is empty: until then the kernel drops events without saying so again.
	overrun bool
}

// Subscribe joins multicast groups, numbered from 1 to 32. Those that the kernel lacks are passed over.
func Subscribe(protocol int, groups ...int) (*Subscription, error) {
	var config netlink.Config
	for _, group := range groups {
		config.Groups |= 1 << (group - 1)
	}
	socket, err := netlink.Dial(protocol, &config)
	if err != nil {
		return nil, fmt.Errorf("subscribe to netlink events: %w", err)
	}
	_ = socket.SetReadBuffer(queueSize) // A smaller queue only overruns sooner.
	s := &Subscription{socket: socket, buffer: make([]byte, datagramSize)}
	if s.raw, err = socket.SyscallConn(); err == nil {
		err = s.raw.Control(func(fd uintptr) { s.fd = int(fd) })
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return s, nil
}

// Close leaves the groups.
func (s *Subscription) Close() { s.socket.Close() }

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
	// A deadline ends the wait, and leaves the socket open for its owner.
	if err := s.socket.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = s.socket.SetReadDeadline(time.Now()) })()
	var failure error
	err := s.raw.Read(func(uintptr) (done bool) {
		for drained := (Drained{More: true}); drained.More && failure == nil && ctx.Err() == nil; {
			drained, failure = drain()
		}
		return failure != nil
	})
	return cmp.Or(ctx.Err(), failure, err)
}
