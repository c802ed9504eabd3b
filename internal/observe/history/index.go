package history

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"hash/fnv"
	"math"
	"os"
	"slices"
	"time"

	"tend/internal/host/durable"
	"tend/internal/model/report"
	"tend/resource"
)

// An index file is its magic, the entries, the number of the segment's bytes that they cover, and a CRC-32 of all that.
const (
	indexMagic   = "tendidx1"
	entrySize    = 24
	indexTrailer = 8
)

// index says where a segment's events are, and enough of each to pass over those that a query does not want.
// It follows from the segment alone, so one that is missing or damaged is made again.
type index struct {
	entries []byte
	covered int64
}

// entry has, in little-endian order: offset, length, seq less the segment's first, Unix time
// and the name's digest, in 4 bytes each; the kind's digest in 2; the type's and the outcome's in 1 each.
type entry []byte

func (e entry) offset() int64      { return int64(binary.LittleEndian.Uint32(e)) }
func (e entry) length() int        { return int(binary.LittleEndian.Uint32(e[4:])) }
func (e entry) ordinal() uint64    { return uint64(binary.LittleEndian.Uint32(e[8:])) }
func (e entry) second() uint32     { return binary.LittleEndian.Uint32(e[12:]) }
func (e entry) traits() uint64     { return binary.LittleEndian.Uint64(e[16:]) }
func (e entry) time() time.Time    { return time.Unix(int64(e.second()), 0) }
func (x *index) len() int          { return len(x.entries) / entrySize }
func (x *index) entry(i int) entry { return x.entries[i*entrySize:][:entrySize] }

// gist is the part of an event that is indexed.
type gist struct {
	Seq      uint64         `json:"seq"`
	Time     time.Time      `json:"time"`
	Type     Type           `json:"type"`
	Resource resource.ID    `json:"resource"`
	Outcome  report.Outcome `json:"outcome"`
}

// traits packs the digests. The mask has the bits of those whose texts are not empty.
func (g *gist) traits() (traits, mask uint64) {
	for _, part := range [...]struct {
		text string
		bits uint64
	}{{string(g.Outcome), 8}, {string(g.Type), 8}, {g.Resource.Kind, 16}, {g.Resource.Name, 32}} {
		if traits, mask = traits<<part.bits, mask<<part.bits; part.text != "" {
			digest, all := fnv.New32a(), uint64(1)<<part.bits-1
			digest.Write([]byte(part.text))
			traits, mask = traits|uint64(digest.Sum32())&all, mask|all
		}
	}
	return traits, mask
}

func secondOf(t time.Time) uint32 { return uint32(min(max(t.Unix(), 0), math.MaxUint32)) }

// add takes in the segment's next line, which holds an event.
func (x *index) add(s segment, g *gist, length int) {
	for _, field := range [...]uint32{uint32(x.covered), uint32(length), uint32(g.Seq - s.first), secondOf(g.Time)} {
		x.entries = binary.LittleEndian.AppendUint32(x.entries, field)
	}
	traits, _ := g.traits()
	x.entries = binary.LittleEndian.AppendUint64(x.entries, traits)
	x.covered += int64(length)
}

// extend takes in the whole lines of text, which follows what is covered. It passes over all that is no event, or out of order.
func (x *index) extend(s segment, text []byte) error {
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		if x.covered == 0 {
			if _, _, err := parseHeader(line); err != nil {
				return err
			}
		}
		var g gist
		if json.Unmarshal(line, &g) == nil && g.Seq > x.last(s) && g.Seq-s.first < mostRead {
			x.add(s, &g, len(line))
		} else {
			x.covered += int64(len(line))
		}
	}
	return nil
}

// last gives the highest seq in the segment, or the one before the segment if it is empty.
func (x *index) last(s segment) uint64 {
	if x.len() == 0 {
		return s.first - 1
	}
	return s.first + x.entry(x.len()-1).ordinal()
}

// newest gives the latest time of any event, since a clock may have been set back.
func (x *index) newest() (latest time.Time) {
	for i := range x.len() {
		if t := x.entry(i).time(); t.After(latest) {
			latest = t
		}
	}
	return latest
}

// save needs no sync and reports nothing: an index that did not reach the disk whole fails its CRC.
func (x *index) save(s segment) {
	text := binary.LittleEndian.AppendUint32(slices.Concat([]byte(indexMagic), x.entries), uint32(x.covered))
	if file, err := durable.OpenFile(s.indexPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode); err == nil {
		_, _ = file.Write(binary.LittleEndian.AppendUint32(text, crc32.ChecksumIEEE(text)))
		file.Close()
	}
}

// storedIndex is empty if there is no sound one. It lies in buffer.
func storedIndex(s segment, buffer *bytes.Buffer) index {
	file, err := durable.Open(s.indexPath())
	if err != nil {
		return index{}
	}
	defer file.Close()
	buffer.Reset()
	info, err := file.Stat()
	if err != nil || info.Size() > mostRead {
		return index{}
	}
	buffer.Grow(int(info.Size()) + bytes.MinRead)
	_, err = buffer.ReadFrom(file)
	text, found := bytes.CutPrefix(buffer.Bytes(), []byte(indexMagic))
	end := len(text) - indexTrailer
	if err != nil || !found || end < 0 || end%entrySize != 0 ||
		binary.LittleEndian.Uint32(text[end+4:]) != crc32.ChecksumIEEE(buffer.Bytes()[:buffer.Len()-4]) {
		return index{}
	}
	return index{entries: text[:end], covered: int64(binary.LittleEndian.Uint32(text[end:]))}
}

// catchUp has x cover the segment as it is now, and reports whether that changed it.
func (x *index) catchUp(s segment) (changed bool, err error) {
	info, err := os.Stat(s.path())
	if err != nil || info.Size() == x.covered {
		return false, err
	}
	before := x.covered
	if info.Size() < x.covered {
		*x = index{}
	}
	text, err := s.read(x.covered)
	if err == nil {
		err = x.extend(s, text)
	}
	return x.covered != before, err
}
