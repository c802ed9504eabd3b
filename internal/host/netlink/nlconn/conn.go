// Package nlconn is tend's use of netlink sockets: requests in batches, with
// each refusal in the kernel's own words, and subscriptions.
//
// mdlayher/netlink does the talking. vishvananda/netlink's own sockets take one
// request at a time, and give the kernel's words only through a global switch.
//
// Subscription has a plain socket. Neither library can read one without waiting,
// which a mirror must do before each answer, and both put it in Go's poller, so
// that each event wakes a thread even while nobody follows them.
package nlconn

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mdlayher/netlink"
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

	mu     sync.Mutex
	socket *netlink.Conn
	port   atomic.Uint32
}

func (c *Conn) connect() (err error) {
	if c.socket != nil {
		return nil
	}
	if c.socket, err = netlink.Dial(c.Protocol, &netlink.Config{MessageBufferSize: datagramSize}); err != nil {
		return err
	}
	for _, option := range []netlink.ConnOption{netlink.ExtendedAcknowledge, netlink.GetStrictCheck} {
		// An old kernel only gives plainer errors and unfiltered dumps.
		_ = c.socket.SetOption(option, true)
	}
	c.port.Store(c.socket.PID())
	return nil
}

// Caused reports whether an event comes from a request on this socket.
func (c *Conn) Caused(event Message) bool {
	return event.Header.PID != 0 && event.Header.PID == c.port.Load()
}

// Close releases the socket. A later request opens another.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.disconnect()
}

func (c *Conn) disconnect() {
	if c.socket != nil {
		c.socket.Close()
		c.socket = nil
		c.port.Store(0)
	}
}

// exchange lends the socket to talk, whose error is a failure of the socket and never a refusal.
func (c *Conn) exchange(talk func(*netlink.Conn) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.connect()
	if err == nil {
		err = talk(c.socket)
	}
	if err != nil {
		// What is left unread must not pass for the answer to a later request.
		c.disconnect()
		return fmt.Errorf("talk to the kernel: %w", err)
	}
	return nil
}

// Do sends requests that have no answer, and gives one error, or nil, for each. A refusal does not stop the rest.
func (c *Conn) Do(requests ...Message) []error {
	errs := make([]error, 0, len(requests))
	for window := range slices.Chunk(requests, Window) {
		var refusals []error
		if err := c.exchange(func(socket *netlink.Conn) (err error) {
			refusals, err = sendAll(socket, slices.Clone(window))
			return err
		}); err != nil {
			refusals = slices.Repeat([]error{err}, len(window))
		}
		errs = append(errs, refusals...)
	}
	return errs
}

// sendAll has only the last request acknowledged. The kernel works in order, and reports every refusal.
func sendAll(socket *netlink.Conn, requests []Message) (refusals []error, err error) {
	last := len(requests) - 1
	requests[last].Header.Flags |= netlink.Acknowledge
	if requests, err = socket.SendMessages(requests); err != nil {
		return nil, err
	}
	refusals = make([]error, len(requests))
	for refusals[last] == nil {
		_, err := socket.Receive()
		at, refusal := refusalOf(requests, err)
		if refusal == nil {
			return refusals, err
		}
		refusals[at] = refusal
	}
	return refusals, nil
}

// Ask sends a request that has an answer, such as a dump, and passes on each message of that.
func (c *Conn) Ask(request Message, each func(Message)) error {
	var verdict error
	if err := c.exchange(func(socket *netlink.Conn) error {
		sent, err := socket.Send(request)
		if err != nil {
			return err
		}
		for m, err := range socket.ReceiveIter() {
			if _, refusal := refusalOf([]Message{sent}, err); refusal != nil {
				verdict = refusal
				break
			}
			if err != nil {
				return err
			}
			if each(m); m.Header.Flags&netlink.DumpInterrupted != 0 {
				verdict = ErrInterrupted
			}
		}
		return nil
	}); err != nil {
		return err
	}
	return verdict
}

// refusalOf finds the request that err refuses. The refusal is nil if err is anything else.
func refusalOf(sent []Message, err error) (int, *Error) {
	failure, isOp := errors.AsType[*netlink.OpError](err)
	code, isCode := errors.AsType[unix.Errno](err)
	if !isOp || !isCode {
		return 0, nil
	}
	at := slices.IndexFunc(sent, func(m Message) bool { return m.Header.Sequence == failure.Sequence })
	if at < 0 {
		return 0, nil
	}
	return at, &Error{Code: code, Reason: failure.Message}
}

// Error is the kernel's refusal of a request.
type Error struct {
	Code unix.Errno
	// Reason is the kernel's explanation, if it gave one.
	Reason string
}

func (e *Error) Error() string {
	switch {
	case errors.Is(e.Code, unix.EPERM):
		return "not permitted: this needs the CAP_NET_ADMIN capability, as root has"
	case e.Reason != "":
		return fmt.Sprintf("%s (%s)", e.Reason, e.Code.Error())
	}
	return e.Code.Error()
}

func (e *Error) Unwrap() error { return e.Code }
