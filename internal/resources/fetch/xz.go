package fetch

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/ulikunitz/xz/lzma"
)

// checkXZDictionaries refuses a file in which any block asks for more than
// maxWindow, since the decoder allots whatever is asked, up to 4 GiB.
// It steps through the framing that the xz file format describes, and decodes nothing.
func checkXZDictionaries(file io.Reader) error {
	f := &xzFraming{reader: bufio.NewReader(file)}
	for f.err == nil {
		if _, err := f.reader.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		if padding := f.take(4); !bytes.Equal(padding, make([]byte, 4)) {
			f.stream()
		}
	}
	if errors.Is(f.err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return f.err
}

// xzFraming reads zeros after its first error, and a zero ends each of the format's lists.
type xzFraming struct {
	reader *bufio.Reader
	offset int64
	err    error
}

func (f *xzFraming) take(count int) []byte {
	data := make([]byte, count)
	if f.err == nil {
		_, f.err = io.ReadFull(f.reader, data)
	}
	f.offset += int64(count)
	return data
}

func (f *xzFraming) skip(count int) {
	if f.err == nil {
		_, f.err = f.reader.Discard(count)
	}
	f.offset += int64(count)
}

func (f *xzFraming) align() { f.skip(int(-f.offset & 3)) }

// ReadByte lets binary.ReadUvarint read the format's numbers.
func (f *xzFraming) ReadByte() (byte, error) { return f.take(1)[0], f.err }

func (f *xzFraming) number() uint64 {
	n, err := binary.ReadUvarint(f)
	f.err = cmp.Or(f.err, err)
	return n
}

// stream begins four bytes into a stream's header.
func (f *xzFraming) stream() {
	const restOfHeader, indexChecksum, footer = 8, 4, 12
	checkSize := 0
	if check := f.take(restOfHeader)[3] & 0x0f; check > 0 {
		checkSize = 4 << ((check - 1) / 3)
	}
	for size := f.take(1)[0]; size != 0 && f.err == nil; size = f.take(1)[0] {
		f.blockHeader(f.offset + 4*int64(size) + 3)
		f.chunks()
		f.align()
		f.skip(checkSize)
	}
	for records := f.number(); records > 0 && f.err == nil; records-- {
		f.number()
		f.number()
	}
	f.align()
	f.skip(indexChecksum + footer)
}

func (f *xzFraming) blockHeader(end int64) {
	const hasPackedSize, hasPlainSize, lzma2 = 0x40, 0x80, 0x21
	flags := f.take(1)[0]
	for _, flag := range []byte{hasPackedSize, hasPlainSize} {
		if flags&flag != 0 {
			f.number()
		}
	}
	filter := f.take(3)
	switch size, err := lzma.DecodeDictCap(filter[2]); {
	case f.err != nil:
	case filter[0] != lzma2 || err != nil || f.offset > end:
		f.err = errors.New("its xz data is damaged, or has a filter other than LZMA2")
	case size > maxWindow:
		f.err = fmt.Errorf("its xz dictionary is larger than %d MiB", maxWindow>>20)
	}
	f.skip(int(end - f.offset))
}

func (f *xzFraming) chunks() {
	const isPacked, hasProperties = 0x80, 0xc0
	for control := f.take(1)[0]; control != 0 && f.err == nil; control = f.take(1)[0] {
		if control >= isPacked {
			f.skip(2) // the size that it unpacks to
		}
		size := int(binary.BigEndian.Uint16(f.take(2))) + 1
		if control >= hasProperties {
			size++
		}
		f.skip(size)
	}
}
