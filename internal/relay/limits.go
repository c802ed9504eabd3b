package relay

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
)

// The limits on one value of an answer. The large ones hold the graph of 100,000 resources.
const (
	smallAnswer = 1 << 20
	largeAnswer = 64 << 20
	// mostItems is needed too, since two bytes in a list can stand for a struct of hundreds.
	mostItems = 500_000
)

func readLine[T any](lines *bufio.Reader, mostBytes int, into *T) error {
	var line []byte
	for {
		piece, err := lines.ReadSlice('\n')
		if line = append(line, piece...); len(line) > mostBytes {
			return fmt.Errorf("its answer is over the limit of %d MiB; ask for less", mostBytes>>20)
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
