// Package netlinkio sends and receives netlink messages. It does what the
// netlink libraries leave out: many requests in one system call, errors in the
// kernel's own words, and a subscription that can be read without waiting.
package netlinkio

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"golang.org/x/sys/unix"
)

// Message is a request, an answer or an event.
type Message struct {
	Type, Flags uint16
	// Port names the socket whose request caused an event, or is 0.
	Port uint32
	// Body, in a received message, is valid only during the call that it was passed to.
	Body []byte

	sequence uint32
}

func align(length int) int { return (length + 3) &^ 3 }

func pad(b []byte) []byte { return append(b, make([]byte, align(len(b))-len(b))...) }

func (m Message) appendTo(b []byte) []byte {
	b = binary.NativeEndian.AppendUint32(b, uint32(unix.NLMSG_HDRLEN+len(m.Body)))
	b = binary.NativeEndian.AppendUint16(b, m.Type)
	b = binary.NativeEndian.AppendUint16(b, m.Flags|unix.NLM_F_REQUEST)
	b = binary.NativeEndian.AppendUint32(b, m.sequence)
	b = binary.NativeEndian.AppendUint32(b, 0)
	return pad(append(b, m.Body...))
}

// messages splits a datagram.
func messages(b []byte) iter.Seq[Message] {
	return func(yield func(Message) bool) {
		for len(b) >= unix.NLMSG_HDRLEN {
			length := int(Uint32(b))
			if length < unix.NLMSG_HDRLEN || length > len(b) || !yield(Message{
				Type: binary.NativeEndian.Uint16(b[4:]), Flags: binary.NativeEndian.Uint16(b[6:]),
				sequence: Uint32(b[8:]), Port: Uint32(b[12:]), Body: b[unix.NLMSG_HDRLEN:length],
			}) {
				return
			}
			b = b[min(align(length), len(b)):]
		}
	}
}

// Attributes gives the type and the value of each attribute in b.
func Attributes(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= unix.NLA_HDRLEN {
			length := int(binary.NativeEndian.Uint16(b))
			kind := binary.NativeEndian.Uint16(b[2:]) &^ (unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
			if length < unix.NLA_HDRLEN || length > len(b) || !yield(kind, b[unix.NLA_HDRLEN:length]) {
				return
			}
			b = b[min(align(length), len(b)):]
		}
	}
}

// Find gives the value of the attribute that a path of types leads to, or nil.
func Find(b []byte, path ...uint16) []byte {
	if len(path) == 0 {
		return b
	}
	for kind, value := range Attributes(b) {
		if kind == path[0] {
			return Find(value, path[1:]...)
		}
	}
	return nil
}

// Uint32 reads a number in the host's byte order. It is 0 if b is too short.
func Uint32(b []byte) uint32 {
	if len(b) < 4 {
		return 0
	}
	return binary.NativeEndian.Uint32(b)
}

// Body is a message's body, or a nested attribute, while it is being built.
type Body []byte

// Bytes adds an attribute.
func (b Body) Bytes(kind uint16, value []byte) Body {
	b = binary.NativeEndian.AppendUint16(b, uint16(unix.NLA_HDRLEN+len(value)))
	b = binary.NativeEndian.AppendUint16(b, kind)
	return pad(append(b, value...))
}

// Uint32 adds a number in the host's byte order.
func (b Body) Uint32(kind uint16, value uint32) Body {
	var encoded [4]byte
	binary.NativeEndian.PutUint32(encoded[:], value)
	return b.Bytes(kind, encoded[:])
}

// Text adds a string.
func (b Body) Text(kind uint16, value string) Body { return b.Bytes(kind, []byte(value+"\x00")) }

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

// verdict reads an acknowledgement, or the end of a dump.
func (m Message) verdict() error {
	code := -int32(Uint32(m.Body))
	if code <= 0 {
		return nil
	}
	refusal := &Error{Code: unix.Errno(code)}
	// The sockets ask for only the header of the request to be echoed.
	const echo = 4 + unix.NLMSG_HDRLEN
	if m.Type == unix.NLMSG_ERROR && m.Flags&unix.NLM_F_ACK_TLVS != 0 && len(m.Body) > echo {
		refusal.Reason = unix.ByteSliceToString(Find(m.Body[echo:], unix.NLMSGERR_ATTR_MSG))
	}
	return refusal
}
