package boltfile

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math"
	"os"
)

// These are from bbolt's file format, version 2.
const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16
	metaSize         = 64

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketLeaf   = 0x01
)

// survey checks what bbolt takes on trust. Misled, it loops or allocates until the process dies, writes over
// pages that are in use, or goes back a transaction without a word. Its own Check panics in a goroutine.
type survey struct {
	file     *os.File
	pageSize uint64
	freelist uint64
	// used has an entry for each page below the high-water mark.
	used []bool
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: "+format, append([]any{ErrDamaged}, args...)...)
}

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }

// surveyTree checks all that a reader depends on.
func surveyTree(file *os.File, pageSize int) (*survey, error) {
	s := &survey{file: file, pageSize: uint64(pageSize)}
	var newest []byte
	for id := range uint64(2) {
		page, err := s.read(id, pageHeaderSize+metaSize)
		if err != nil {
			return nil, err
		}
		meta, sum := page[pageHeaderSize:], fnv.New64a()
		if sum.Write(meta[:metaSize-8]); sum.Sum64() != u64(meta[metaSize-8:]) {
			return nil, damaged("page %d has a wrong checksum", id)
		}
		if newest == nil || u64(meta[48:]) > u64(newest[48:]) {
			newest = meta
		}
	}
	root, freelist, pages := u64(newest[16:]), u64(newest[32:]), u64(newest[40:])
	if _, err := s.read(pages-1, s.pageSize); err != nil {
		return nil, err
	}
	s.freelist, s.used = freelist, make([]bool, pages)
	return s, s.checkNode(root)
}

func (s *survey) read(id, size uint64) ([]byte, error) {
	data := make([]byte, size)
	if _, err := s.file.ReadAt(data, int64(id*s.pageSize)); err != nil {
		return nil, classify(fmt.Errorf("page %d cannot be read: %w", id, err))
	}
	return data, nil
}

func (s *survey) use(id uint64) error {
	if id < 2 || id >= uint64(len(s.used)) || s.used[id] {
		return damaged("page %d is out of range, or is used twice", id)
	}
	s.used[id] = true
	return nil
}

// page gives a page with those that it overflows into.
func (s *survey) page(id uint64) ([]byte, error) {
	if err := s.use(id); err != nil {
		return nil, err
	}
	page, err := s.read(id, s.pageSize)
	if err != nil {
		return nil, err
	}
	if u64(page) != id {
		return nil, damaged("page %d has the header of another", id)
	}
	overflow := u32(page[12:])
	for i := range overflow {
		if err := s.use(id + 1 + i); err != nil {
			return nil, err
		}
	}
	if overflow > 0 {
		return s.read(id, (1+overflow)*s.pageSize)
	}
	return page, nil
}

func (s *survey) checkNode(id uint64) error {
	page, err := s.page(id)
	if err != nil {
		return err
	}
	return s.checkElements(id, page)
}

// checkElements is also for the page of a small bucket, which lies in its parent's value.
func (s *survey) checkElements(id uint64, page []byte) error {
	flags, count := u16(page[8:]), u16(page[10:])
	if flags != leafPage && (flags != branchPage || count == 0) || pageHeaderSize+count*elementSize > uint64(len(page)) {
		return damaged("page %d has a wrong header", id)
	}
	for i := range count {
		element := page[pageHeaderSize+i*elementSize:]
		var err error
		switch {
		case flags == branchPage && u32(element)+u32(element[4:]) <= uint64(len(element)):
			err = s.checkNode(u64(element[8:]))
		case flags == branchPage || u32(element[4:])+u32(element[8:])+u32(element[12:]) > uint64(len(element)):
			err = damaged("an entry of page %d lies outside it", id)
		case u32(element)&bucketLeaf != 0:
			err = s.checkBucket(id, element[u32(element[4:])+u32(element[8:]):][:u32(element[12:])])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *survey) checkBucket(id uint64, value []byte) error {
	switch {
	case len(value) >= bucketHeaderSize && u64(value) != 0:
		return s.checkNode(u64(value))
	case len(value) >= bucketHeaderSize+pageHeaderSize:
		return s.checkElements(id, value[bucketHeaderSize:])
	}
	return damaged("a bucket of page %d is cut short", id)
}

// checkFreelist checks what only a writer depends on.
func (s *survey) checkFreelist() error {
	if s.freelist == math.MaxUint64 {
		return nil // The file keeps none.
	}
	page, err := s.page(s.freelist)
	if err != nil {
		return err
	}
	count, ids := u16(page[10:]), page[pageHeaderSize:]
	if count == math.MaxUint16 {
		count, ids = u64(ids), ids[8:]
	}
	if u16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return damaged("the list of free pages has a wrong header")
	}
	for i := range count {
		if err := s.use(u64(ids[8*i:])); err != nil {
			return err
		}
	}
	return nil
}
