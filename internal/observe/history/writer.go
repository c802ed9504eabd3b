package history

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"tend/internal/host/durable"
)

// writer appends to the files. It belongs to one goroutine.
type writer struct {
	stateDir, folder string
	retention        Retention

	ending
	// next is the next event's seq. It is zero until the history has been taken up.
	next uint64
	// written describes the open segment after the last write, and broken is why that failed.
	written fs.FileInfo
	broken  error
	// marked is the seq of the last mark that was synced, or zero if the next must be.
	marked uint64
	// rolled is set when a segment has been started.
	rolled bool
}

// tip is past any leap, since a reader may have been given events that damage has since taken.
func (w *writer) tip() tip { return tip{seq: w.next - 1, segment: w.segment, index: w.index} }

// append makes the first of the events durable, as many as suit one write, and says how many. text is scratch space.
func (w *writer) append(events []*Event, text *bytes.Buffer) (int, error) {
	if w.marked == 0 {
		if err := w.mark(true); err != nil {
			return 0, err
		}
	}
	if w.segment.first == 0 || w.isFull(events[0].Time) {
		if err := w.roll(); err != nil {
			return 0, err
		}
	}
	events = events[:min(len(events), markLag/2)]
	text.Reset()
	e, count := w.ending, 0
	for ; count < len(events) && (count == 0 || e.index.covered < w.retention.segmentSize()); count++ {
		event, start := events[count], text.Len()
		event.Seq, event.Hash = w.next+uint64(count), ""
		hash, err := appendLine(text, e.link, event)
		if err != nil {
			// Only a time or a number that JSON has no form for can cause this.
			event.Time, event.Took = time.Now(), 0
			if hash, err = appendLine(text, e.link, event); err != nil {
				return 0, err
			}
		}
		e.seq, e.hash, e.link = event.Seq, hash, hash
		e.index.add(e.segment, &gist{event.Seq, event.Time, event.Type, event.Resource, event.Outcome}, text.Len()-start)
	}
	if err := w.change(func(file *os.File) error {
		_, err := file.WriteAt(text.Bytes(), w.index.covered)
		return err
	}); err != nil {
		// Nobody has been given these events, so they can be written again.
		w.broken = w.settle()
		return 0, err
	}
	w.ending, w.next = e, e.seq+1
	return count, w.mark(w.seq-w.marked >= markLag/2)
}

// change edits the open segment, durably.
func (w *writer) change(edit func(*os.File) error) error {
	file, err := durable.OpenFile(w.segment.path(), os.O_WRONLY, 0)
	if err == nil {
		if err = edit(file); err == nil {
			err = unix.Fdatasync(int(file.Fd()))
		}
		if err == nil {
			w.written, err = file.Stat()
		}
		err = errors.Join(err, file.Close())
	}
	w.broken = err
	return err
}

func (w *writer) mark(sync bool) error {
	err := mark{Seq: w.seq, Hash: w.hash, Open: true, Retention: w.retention}.write(w.stateDir, sync)
	if err == nil && sync {
		w.marked = max(w.seq, 1)
	}
	return err
}

func (w *writer) isFull(now time.Time) bool {
	return w.index.len() > 0 &&
		(w.index.covered >= w.retention.segmentSize() || now.Sub(w.index.entry(0).time()) > w.retention.segmentSpan())
}

// roll starts a segment.
func (w *writer) roll() error {
	var text bytes.Buffer
	link, err := appendLine(&text, "", &header{Format: format, After: w.seq, Previous: w.hash})
	if err != nil {
		return err
	}
	fresh := segment{w.folder, w.next}
	if err := durable.MakeFolder(w.folder); err != nil {
		return err
	}
	_ = os.Remove(fresh.indexPath())
	if err := durable.Write(fresh.path(), text.Bytes(), fileMode); err != nil {
		return err
	}
	w.saveIndex()
	w.segment, w.index, w.link, w.rolled = fresh, index{covered: int64(text.Len())}, link, true
	w.written, w.broken = os.Stat(fresh.path())
	return w.broken
}

func (w *writer) saveIndex() {
	if w.segment.first != 0 {
		w.index.save(w.segment)
	}
}

// close leaves word of the events that could not be stored.
func (w *writer) close(lost int) error {
	w.saveIndex()
	return mark{Seq: w.seq, Hash: w.hash, Lost: lost, Retention: w.retention}.write(w.stateDir, true)
}
