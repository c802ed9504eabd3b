package history

import (
	"bytes"
	"cmp"
	"os"
	"time"
)

// The retention that holds unless another is set.
const (
	defaultAge  = 365 * 24 * time.Hour
	defaultSize = 1 << 30
)

// Retention says how much history is kept.
type Retention struct {
	Age time.Duration `json:"age_ns"`
	// Size is in bytes.
	Size int64 `json:"size"`
}

func (r Retention) or(other Retention) Retention {
	return Retention{cmp.Or(r.Age, max(other.Age, 0), defaultAge), cmp.Or(r.Size, max(other.Size, 0), defaultSize)}
}

// Segments go whole, so each is a small part of what is kept.
func (r Retention) segmentSize() int64         { return min(r.Size/16, largestSegment) }
func (r Retention) segmentSpan() time.Duration { return max(r.Age/32, time.Second) }

// surplus is the oldest segments, which retention no longer covers.
type surplus struct {
	segments []segment
	through  uint64
	// early is set if some go for their size, before their time.
	early bool
}

// surplus leaves room for the open segment to fill. A zero now leaves age aside.
func (w *writer) surplus(now time.Time) (over surplus, err error) {
	segments, err := listSegments(w.folder)
	if err != nil || len(segments) < 2 {
		return surplus{}, err
	}
	sizes, total := make([]int64, len(segments)-1), w.retention.segmentSize()
	for i := range sizes {
		for _, path := range []string{segments[i].path(), segments[i].indexPath()} {
			if info, err := os.Stat(path); err == nil {
				sizes[i] += info.Size()
			}
		}
		total += sizes[i]
	}
	var buffer bytes.Buffer
	for i, size := range sizes {
		x := storedIndex(segments[i], &buffer)
		_, err := x.catchUp(segments[i])
		aged := err == nil && !now.IsZero() && now.Sub(x.newest()) > w.retention.Age+time.Second
		if !aged && total <= w.retention.Size {
			break
		}
		total -= size
		over = surplus{segments[:i+1], segments[i+1].first - 1, over.early || !aged}
	}
	return over, nil
}
