package history

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
)

const (
	folderName    = "history"
	segmentSuffix = ".jsonl"
	indexSuffix   = ".index"
	fileMode      = 0o600
	// largestSegment is where the writer starts another. It bounds the work of a start.
	largestSegment = 4 << 20
	// mostRead bounds what is read of a segment that something else has blown up.
	mostRead = 16 * largestSegment
)

// segment is one file of events. It is named after the lowest seq that it may hold.
type segment struct {
	folder string
	first  uint64
}

func (s segment) name() string { return fmt.Sprintf("%020d%s", s.first, segmentSuffix) }

func (s segment) path() string { return filepath.Join(s.folder, s.name()) }

func (s segment) indexPath() string { return strings.TrimSuffix(s.path(), segmentSuffix) + indexSuffix }

func (s segment) damage() string { return s.name() + " is not as it was written" }

// isUnreadable tells a fault of one file from a passing one, such as a lack of descriptors.
func isUnreadable(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EIO) || errors.Is(err, unix.EUCLEAN) || errors.Is(err, unix.EBADMSG)
}

// listSegments gives the oldest first.
func listSegments(folder string) ([]segment, error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var segments []segment
	for _, entry := range entries {
		first, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), segmentSuffix), 10, 63)
		if s := (segment{folder, first}); err == nil && first > 0 && entry.Type().IsRegular() && s.name() == entry.Name() {
			segments = append(segments, s)
		}
	}
	return segments, err
}

// read gives the segment's text from an offset on.
func (s segment) read(offset int64) ([]byte, error) {
	file, err := durable.Open(s.path())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	text := make([]byte, max(min(info.Size(), mostRead)-offset, 0))
	n, err := file.ReadAt(text, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return text[:n], err
}

func (s segment) remove() error {
	// An index that is left behind is never read, and one that is missing is made again.
	_ = os.Remove(s.indexPath())
	if err := os.Remove(s.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
