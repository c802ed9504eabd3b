package lsp

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzFraming(f *testing.F) {
	f.Add("Content-Length: 24\r\nContent-Type: x\r\n\r\n{\"id\":1,\"method\":\"exit\"}content-length:2\n\n[]")
	f.Add("junk\r\n\r\nContent-Length: 99999999999\r\n\r\n{}")
	f.Fuzz(func(t *testing.T, stream string) {
		for in := bufio.NewReader(strings.NewReader(stream)); ; {
			m, err := readMessage(in)
			if err != nil {
				return
			}
			var out strings.Builder
			(&writer{out: &out}).send(message{ID: m.ID, Result: json.RawMessage("0"), Error: m.refused})
			if answer, err := readMessage(bufio.NewReader(strings.NewReader(out.String()))); err != nil || answer.refused != nil {
				t.Fatalf("the answer %q cannot be read: %v", out.String(), err)
			}
		}
	})
}

func FuzzPositions(f *testing.F) {
	f.Add("\uFEFFa😀é\r\nb\rc\n", uint32(0), uint32(4))
	f.Fuzz(func(t *testing.T, raw string, line, character uint32) {
		if !utf8.ValidString(raw) {
			return // It came through JSON.
		}
		for _, unit := range []encoding{inUTF8, inUTF16} {
			text := newText(raw, unit)
			if at := text.offset(position{Line: line, Character: character}); text.offset(text.position(at)) != at {
				t.Fatalf("in %s, offset %d is at %v, which leads elsewhere", unit, at, text.position(at))
			}
		}
	})
}
