package nlconn

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/mdlayher/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

type (
	// Message is a request, an answer or an event. An event's Data is valid only during the call that it was passed to.
	Message = netlink.Message
	// Attribute is one typed value in a request.
	Attribute = netlink.Attribute
)

// Request makes a message from its family's header and its attributes.
func Request(kind, flags uint16, header []byte, attributes ...Attribute) Message {
	return Message{
		Header: netlink.Header{Type: netlink.HeaderType(kind), Flags: netlink.Request | netlink.HeaderFlags(flags)},
		Data:   slices.Concat(header, Encode(attributes...)),
	}
}

// Encode gives the bytes of attributes, as for the value of another.
func Encode(attributes ...Attribute) []byte {
	encoded, _ := netlink.MarshalAttributes(attributes) // Only a value of 64 KiB could fail, and ours are names and addresses.
	return encoded
}

// Bytes makes an attribute.
func Bytes(kind uint16, value []byte) Attribute { return Attribute{Type: kind, Data: value} }

// Number makes an attribute of 32 bits in the host's byte order.
func Number(kind uint16, value uint32) Attribute { return Bytes(kind, nl.Uint32Attr(value)) }

// Text makes an attribute of a string.
func Text(kind uint16, value string) Attribute { return Bytes(kind, nl.ZeroTerminated(value)) }

// Attributes gives the type and the value of each attribute in b. The libraries'
// decoders allocate for each message, which shows with thousands of routes.
func Attributes(b []byte) iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for len(b) >= unix.NLA_HDRLEN {
			length := int(binary.NativeEndian.Uint16(b))
			kind := binary.NativeEndian.Uint16(b[2:]) &^ (unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
			if length < unix.NLA_HDRLEN || length > len(b) || !yield(kind, b[unix.NLA_HDRLEN:length]) {
				return
			}
			b = b[min((length+3)&^3, len(b)):]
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
