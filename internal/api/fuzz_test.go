package api

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// No text ends its event, or poses as another, and a stream that is cut short gives no part of one.
func FuzzEventStream(f *testing.F) {
	f.Add("a\n\nevent: error\ndata: {}", uint16(9999), "data: 1\n")
	f.Fuzz(func(t *testing.T, text string, cut uint16, junk string) {
		if !utf8.ValidString(text) {
			return
		}
		stream := ": ready\n\n" + frame("event", text) + ":\n\n" + frame("event", text)
		var got []string
		collect := func(event string) error { got = append(got, event); return nil }
		err := drain(strings.NewReader(stream[:min(int(cut), len(stream))]), collect)
		if err == nil || int(cut) >= len(stream) && len(got) != 2 || slices.ContainsFunc(got, func(event string) bool { return event != text }) {
			t.Fatalf("got %q, %v", got, err)
		}
		if drain(strings.NewReader(junk), collect) == nil {
			t.Fatal("a stream ended with no error")
		}
	})
}
