package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// pulse keeps proxies from closing a quiet stream, and shows both ends that the other is there.
const pulse = 15 * time.Second

// pour sends the comment ready, then each event as spell has it, and once ctx ends, an event named error with the cause.
func pour[T any](ctx context.Context, w http.ResponseWriter, events <-chan T, spell func(T) string) {
	w.Header().Set("Content-Type", streamType)
	w.Header().Set("Cache-Control", "no-store")
	for text := ": ready\n\n"; send(w, text); {
		select {
		case <-ctx.Done():
			send(w, frame("error", classify(context.Cause(ctx))))
			return
		case <-time.After(pulse):
			text = ":\n\n"
		case event := <-events:
			text = spell(event)
		}
	}
}

func frame[T any](name string, data T) string {
	// Neither an event nor an error has anything that JSON cannot hold.
	text, _ := json.Marshal(data)
	return fmt.Sprintf("event: %s\ndata: %s\n\n", name, text)
}

func send(w http.ResponseWriter, text string) (ok bool) {
	connection := http.NewResponseController(w)
	if connection.SetWriteDeadline(time.Now().Add(writeLimit)) != nil {
		return false
	}
	_, err := io.WriteString(w, text)
	return err == nil && connection.Flush() == nil
}

// drain undoes pour. It always ends with an error.
func drain[T any](body io.Reader, each func(T) error) error {
	lines, failed := bufio.NewReader(body), false
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return err
		}
		failed = failed || line == "event: error\n"
		if data, ok := strings.CutPrefix(line, "data: "); ok && failed {
			return readRefusal(strings.NewReader(data), "an error")
		} else if ok {
			var event T
			if err := json.Unmarshal([]byte(data), &event); err != nil {
				return err
			}
			if err := each(event); err != nil {
				return err
			}
		}
	}
}
