package netlinkio

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// datagramSize is above the 32 KiB that the kernel fills in a dump.
	datagramSize = 64 << 10
	// Window is how many requests go in one datagram. Their errors, or their events, fit in the smallest socket buffer.
	Window = 64
)

// ErrInterrupted says that a change has cut into a dump, which may lack entries.
var ErrInterrupted = errors.New("the kernel's answer was interrupted by a change")

// Conn is a socket for requests. It opens on first use, and is safe for concurrent use.
type Conn struct {
	// Protocol is the netlink family. The zero value is NETLINK_ROUTE.
	Protocol int

	mu       sync.Mutex
	socket   *socket
	sequence uint32
	port     atomic.Uint32
}

type socket struct {
	fd     int
	buffer []byte
}

func open(protocol int, groups uint32) (*socket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, fmt.Errorf("open a netlink socket: %w", err)
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: groups}); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("bind a netlink socket: %w", err)
	}
	return &socket{fd: fd, buffer: make([]byte, datagramSize)}, nil
}

// receive needs no look at the sender: only a process that may administer the network can send to these families.
func (s *socket) receive() ([]byte, error) {
	for {
		n, err := unix.Read(s.fd, s.buffer)
		if !errors.Is(err, unix.EINTR) {
			return s.buffer[:max(n, 0)], err
		}
	}
}

func (c *Conn) connect() (err error) {
	if c.socket != nil {
		return nil
	}
	if c.socket, err = open(c.Protocol, 0); err != nil {
		return err
	}
	for _, option := range []int{unix.NETLINK_CAP_ACK, unix.NETLINK_EXT_ACK, unix.NETLINK_GET_STRICT_CHK} {
		// An old kernel only gives plainer errors and unfiltered dumps.
		_ = unix.SetsockoptInt(c.socket.fd, unix.SOL_NETLINK, option, 1)
	}
	name, err := unix.Getsockname(c.socket.fd)
	if address, ok := name.(*unix.SockaddrNetlink); ok {
		c.port.Store(address.Pid)
	}
	return err
}

// Caused reports whether an event comes from a request on this socket.
func (c *Conn) Caused(event Message) bool { return event.Port != 0 && event.Port == c.port.Load() }

// Close releases the socket. A later request opens another.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disconnect()
}

func (c *Conn) disconnect() {
	if c.socket != nil {
		unix.Close(c.socket.fd)
		c.socket = nil
		c.port.Store(0)
	}
}

// Do sends requests that have no answer, and gives one error, or nil, for each. A refusal does not stop the rest.
func (c *Conn) Do(requests ...Message) []error {
	errs := make([]error, 0, len(requests))
	for window := range slices.Chunk(requests, Window) {
		errs = append(errs, c.exchange(window, func(Message) {})...)
	}
	return errs
}

// Ask sends a request, which may be for a dump, and passes on each message of the answer.
func (c *Conn) Ask(request Message, each func(Message)) error {
	interrupted := false
	err := c.exchange([]Message{request}, func(m Message) {
		interrupted = interrupted || m.Flags&unix.NLM_F_DUMP_INTR != 0
		each(m)
	})[0]
	if err == nil && interrupted {
		return ErrInterrupted
	}
	return err
}

func (c *Conn) exchange(requests []Message, each func(Message)) []error {
	c.mu.Lock()
	defer c.mu.Unlock()
	errs := make([]error, len(requests))
	err := c.send(requests)
	if err == nil {
		err = c.collect(errs, each)
	}
	if err != nil {
		// What is left unread must not pass for the answer to a later request.
		c.disconnect()
		return slices.Repeat([]error{fmt.Errorf("talk to the kernel: %w", err)}, len(requests))
	}
	return errs
}

// send has only the last request acknowledged. The kernel works in order, and reports every refusal.
func (c *Conn) send(requests []Message) error {
	if err := c.connect(); err != nil {
		return err
	}
	datagram := c.socket.buffer[:0]
	for i, request := range requests {
		c.sequence++
		if request.sequence = c.sequence; i == len(requests)-1 {
			request.Flags |= unix.NLM_F_ACK
		}
		datagram = request.appendTo(datagram)
	}
	_, err := unix.Write(c.socket.fd, datagram)
	return err
}

func (c *Conn) collect(errs []error, each func(Message)) error {
	for {
		datagram, err := c.socket.receive()
		if err != nil {
			return err
		}
		for m := range messages(datagram) {
			fromEnd := c.sequence - m.sequence
			switch {
			case fromEnd >= uint32(len(errs)):
			case m.Type == unix.NLMSG_ERROR || m.Type == unix.NLMSG_DONE:
				if errs[len(errs)-1-int(fromEnd)] = m.verdict(); fromEnd == 0 {
					return nil
				}
			default:
				each(m)
			}
		}
	}
}
