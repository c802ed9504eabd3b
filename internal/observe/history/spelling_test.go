package history

import (
	"strings"
	"testing"
	"time"

	"tend/internal/base/style"
	"tend/internal/model/report"
)

func TestParseTime(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"2h": "2026-03-10T10:00:00+01:00", "90m ago": "2026-03-10T10:30:00+01:00", "1w2d12h": "2026-03-01T00:00:00+01:00",
		"1y": "2025-03-10T12:00:00+01:00", "yesterday": "2026-03-09T00:00:00+01:00", "03:15": "2026-03-10T03:15:00+01:00",
		"23:15:01": "2026-03-09T23:15:01+01:00", "2026-03-01": "2026-03-01T00:00:00+01:00", "2026-03-01 14:30": "2026-03-01T14:30:00+01:00",
		"2026-03-01T14:30:00Z": "2026-03-01T14:30:00Z", "": "", "5": "", "soon": "", "300y": "", "2d-1h": "", "25:00": "",
	} {
		if got, err := ParseTime(text, now); (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339) != want {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"500MB": 500e6, "1.5GiB": 3 << 29, "2g": 2 << 30, "10 kB": 10e3, "4096": 4096, "": 0, "GB": 0, "-1GB": 0, "1PB": 0, "NaN": 0, "1MM": 0,
	} {
		if got, err := ParseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %d, %v", text, got, err)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const evil = "\x1b[2J\nforged"
	writer := &Writer{Known: true, Command: evil, User: evil}
	for _, event := range []Event{
		{Type: Decision, Action: evil, Subject: evil, By: evil, Reason: evil},
		{Type: Resource, Outcome: evil, Error: evil, Cause: evil, Writer: writer, Changes: []report.Change{{Field: evil, Diff: evil}}},
	} {
		if text := event.Text(style.Style{}, true); strings.Contains(text, "\x1b") || strings.Contains(text, "\nforged") {
			t.Errorf("%q", text)
		}
	}
}

func TestARollbackNamesTheRevisionThatItLeadsTo(t *testing.T) {
	event := Event{Type: Reload, Action: "rolled back", Revision: "0123"}
	if text := event.Text(style.Style{}, true); !strings.HasSuffix(text, " rolled back to revision 0123\n") {
		t.Errorf("got %q", text)
	}
}
