package relay

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"tend/internal/observe/insight"
)

// The limits on one value of an answer. The large ones hold the graph of 100,000 resources.
const (
	smallAnswer = 1 << 20
	largeAnswer = 64 << 20
	// mostItems is needed too, since two bytes in a list can stand for a struct of hundreds.
	mostItems = 500_000
)

// budgetBytes is how much of all nodes' answers a voter holds at once, beyond the first freeBytes of each.
const (
	budgetBytes = 2 * largeAnswer
	freeBytes   = 256 << 10
)

// Budget is shared by a voter's questions. Its zero value is ready.
type Budget struct {
	// Bytes is budgetBytes unless it is set.
	Bytes int64
	held  atomic.Int64
}

// loan is one answer's part of a Budget.
type loan struct {
	*Budget
	lent int64
}

// cover refuses rather than waits, since answers that are half read would wait for each other.
func (l *loan) cover(length int) error {
	more := int64(length-freeBytes) - l.lent
	if more <= 0 {
		return nil
	}
	if l.lent += more; l.held.Add(more) > cmp.Or(l.Bytes, budgetBytes) {
		return insight.ErrBusy
	}
	return nil
}

func (l *loan) repay() {
	l.held.Add(-l.lent)
	l.lent = 0
}

func readLine[T any](lines *bufio.Reader, mostBytes int, room *loan, into *T) error {
	var line []byte
	for {
		piece, err := lines.ReadSlice('\n')
		if line = append(line, piece...); len(line) > mostBytes {
			return fmt.Errorf("its answer is over the limit of %d MiB; ask for less", mostBytes>>20)
		} else if full := room.cover(len(line)); full != nil {
			return full
		} else if err == nil {
			break
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	if countItems(line) > mostItems {
		return fmt.Errorf("its answer is over the limit of %d items; ask for less", mostItems)
	}
	if err := json.Unmarshal(line, into); err != nil {
		return fmt.Errorf("its answer cannot be read: %.200s", err.Error())
	}
	return nil
}

// countItems counts the commas between the items of all lists in a JSON text.
func countItems(text []byte) (items int) {
	var open []byte
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			open = append(open, c)
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			items++
		}
	}
	return items
}
