package revision

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// A stream is cut where its content says, so an edit changes only the chunks around it. They average 128 KiB.
const (
	minChunk = 64 << 10
	maxChunk = 512 << 10
	cutBits  = 16
)

// gear has the number that each byte adds to the rolling hash. Another table would only share less with what is stored.
var gear = sync.OnceValue(func() *[256]uint64 {
	var table [256]uint64
	for i := range table {
		sum := sha256.Sum256([]byte{byte(i)})
		table[i] = binary.BigEndian.Uint64(sum[:])
	}
	return &table
})

// split calls each with the chunks of a stream, which are valid only during the call.
func split(stream io.Reader, each func(data []byte) error) error {
	buffered := bufio.NewReaderSize(stream, 2*maxChunk)
	for {
		window, err := buffered.Peek(maxChunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if len(window) == 0 {
			return nil
		}
		length := cutPoint(window)
		if err := each(window[:length]); err != nil {
			return err
		}
		if _, err := buffered.Discard(length); err != nil {
			return err
		}
	}
}

func cutPoint(window []byte) int {
	var hash uint64
	table := gear()
	// The hash depends on the last 64 bytes only.
	for i := minChunk - 64; i < len(window); i++ {
		if hash = hash<<1 + table[window[i]]; hash>>(64-cutBits) == 0 && i >= minChunk {
			return i
		}
	}
	return len(window)
}

// chunk is the name of a stored chunk: the hash of its content, a dash and its compressed size.
// So a list of keys tells how much room is taken.
type chunk string

func chunkOf(hash string, packed []byte) chunk { return chunk(fmt.Sprintf("%s-%d", hash, len(packed))) }

func (c chunk) hash() string {
	hash, _, _ := strings.Cut(string(c), "-")
	return hash
}

// size is zero for what is not the name of a chunk.
func (c chunk) size() int64 {
	hash, digits, _ := strings.Cut(string(c), "-")
	size, err := strconv.ParseUint(digits, 10, 20)
	if err != nil || !isHash(hash) {
		return 0
	}
	return int64(size)
}

var decoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxChunk), zstd.WithDecoderLowmem(true))
})

func newEncoder() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxChunk), zstd.WithEncoderCRC(false))
}

// expand decompresses a chunk, and checks it.
func (c chunk) expand(packed []byte) ([]byte, error) {
	decoder, err := decoder()
	if err != nil {
		return nil, err
	}
	data, err := decoder.DecodeAll(packed, nil)
	if err != nil || hashOf(data) != c.hash() {
		return nil, invalid("the chunk %.12s is damaged", c)
	}
	return data, nil
}

// joined reads chunks as one stream. It loads a few ahead, to hide the way to the store.
type joined struct {
	load    func(chunk) ([]byte, error)
	waiting []chunk
	loading []chan loaded
	loaded
}

type loaded struct {
	data []byte
	err  error
}

func (j *joined) Read(p []byte) (int, error) {
	const ahead = 4
	for len(j.data) == 0 && j.err == nil {
		for ; len(j.loading) < ahead && len(j.waiting) > 0; j.waiting = j.waiting[1:] {
			next, result := j.waiting[0], make(chan loaded, 1)
			j.loading = append(j.loading, result)
			go func() {
				data, err := j.load(next)
				result <- loaded{data, err}
			}()
		}
		if len(j.loading) == 0 {
			return 0, io.EOF
		}
		j.loaded, j.loading = <-j.loading[0], j.loading[1:]
	}
	n := copy(p, j.data)
	j.data = j.data[n:]
	return n, j.err
}

// wait ends the loads that are under way.
func (j *joined) wait() {
	for _, result := range j.loading {
		<-result
	}
}
