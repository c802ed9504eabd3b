package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"

	"tend/internal/host/durable"
)

// largestPage is in bytes. It ends a page of large diffs early.
const largestPage = 8 << 20

// tip is the end of a history, as far as it may be read.
type tip struct {
	seq uint64
	// index is that of segment, which is the newest. They are zero where the files must tell.
	segment segment
	index   index
}

// search is one query's way through the segments.
type search struct {
	filter
	tip tip
	// onDamage is nil in a reader that must not write. Any other saves the indexes that it had to make.
	onDamage func(string)

	page         Page
	size         int
	buffer, line bytes.Buffer
}

var errStaleIndex = errors.New("the index does not fit the segment")

func (s *search) run(ctx context.Context, folder string) (_ Page, err error) {
	segments := []segment{s.tip.segment}
	if s.tip.segment.first == 0 || s.low < s.tip.segment.first {
		if segments, err = listSegments(folder); err != nil {
			return Page{}, err
		}
	}
	for len(segments) > 1 && segments[1].first <= s.low {
		segments = segments[1:]
	}
	if segments = slices.DeleteFunc(segments, func(g segment) bool { return g.first > s.high }); s.After == nil {
		slices.Reverse(segments)
	}
	s.page.Events = []Event{}
	for _, segment := range segments {
		switch err := cmp.Or(ctx.Err(), s.visit(segment)); {
		case errors.Is(err, fs.ErrNotExist):
			// It was pruned meanwhile.
		case isUnreadable(err) && s.onDamage != nil:
			s.onDamage(err.Error())
		case err != nil:
			return Page{}, fmt.Errorf("cannot read the history: %w", err)
		}
		if s.page.More {
			break
		}
	}
	if s.After == nil {
		slices.Reverse(s.page.Events)
	}
	return s.page, nil
}

func (s *search) visit(segment segment) error {
	x := s.tip.index
	if segment != s.tip.segment {
		x = storedIndex(segment, &s.buffer)
		if err := s.complete(segment, &x); err != nil {
			return err
		}
	}
	found, size := len(s.page.Events), s.size
	if err := s.collect(segment, &x); !errors.Is(err, errStaleIndex) {
		return err
	}
	s.page.Events, s.size, x = s.page.Events[:found], size, index{}
	if err := s.complete(segment, &x); err != nil {
		return err
	}
	return s.collect(segment, &x)
}

func (s *search) complete(segment segment, x *index) error {
	changed, err := x.catchUp(segment)
	if changed && err == nil && s.onDamage != nil && segment.first < s.tip.segment.first {
		if e, err := inspect(segment, math.MaxUint64); err == nil && e.damaged {
			s.onDamage(segment.damage())
		}
		x.save(segment)
	}
	return err
}

func (s *search) collect(segment segment, x *index) (err error) {
	var file *os.File
	for i := range x.len() {
		if s.After == nil {
			i = x.len() - 1 - i
		}
		e := x.entry(i)
		if !s.mayMatch(e, segment.first+e.ordinal()) {
			continue
		}
		if file == nil {
			if file, err = durable.Open(segment.path()); err != nil {
				return err
			}
			defer file.Close()
		}
		event, err := s.load(segment, file, e)
		if err != nil {
			return err
		} else if !s.matches(&event) {
			continue
		}
		if s.page.More = len(s.page.Events) == s.Limit || s.size > largestPage; s.page.More {
			break
		}
		s.page.Events, s.size = append(s.page.Events, event), s.size+e.length()
	}
	return nil
}

// load reads an event along with the hash before it, so that every reading is a check too.
func (s *search) load(segment segment, file *os.File, e entry) (event Event, err error) {
	lead := min(trailerLength, int(e.offset()))
	s.line.Grow(lead + min(e.length(), mostRead))
	text := s.line.AvailableBuffer()[:lead+min(e.length(), mostRead)]
	if _, err := file.ReadAt(text, e.offset()-int64(lead)); err == nil {
		// What can be made of a damaged line is better than nothing, and it fails the check below.
		_ = json.Unmarshal(text[lead:], &event)
	}
	if event.Seq != segment.first+e.ordinal() {
		err = errStaleIndex
	}
	if s.onDamage != nil && (err != nil || !follows(hashOf(text[:lead]), text[lead:])) {
		s.onDamage(segment.damage())
	}
	return event, err
}

// follow passes on what find gives, and calls wait whenever it has come to the end. That gives the next end.
func follow(q Query, end tip, find func(Query, tip) (Page, error), wait func(tip) (tip, error), each func(Event) error) error {
	after := end.seq
	if q.After != nil {
		if after = *q.After; after > end.seq {
			after = 0
		}
	}
	for q.After, q.Limit = &after, 0; ; {
		page, err := find(q, end)
		if err != nil {
			return err
		}
		for _, event := range page.Events {
			if err := each(event); err != nil {
				return err
			}
			after = event.Seq
		}
		if !page.More {
			after = max(after, end.seq)
			if end, err = wait(end); err != nil {
				return err
			}
		}
	}
}
