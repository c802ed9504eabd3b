// Package logging writes the log: one readable line an event, without ever making the caller wait.
package logging

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"tend/internal/base/style"
)

// The keys that the text form shows in a way of their own.
const (
	// ResourceKey's value follows the message.
	ResourceKey = "resource"
	// BlockKey's value is whole lines, printed as they are beneath the event.
	BlockKey = "detail"
)

// Text gives a logger that writes lines for people. Each goes to w in one Write.
func Text(w io.Writer, s style.Style, level slog.Level) *slog.Logger {
	return slog.New(&textHandler{out: w, style: s, level: level})
}

type textHandler struct {
	out   io.Writer
	style style.Style
	level slog.Level
	attrs []slog.Attr
}

func (h *textHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

func (h *textHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	derived := *h
	derived.attrs = slices.Concat(h.attrs, attrs)
	return &derived
}

// WithGroup leaves keys unqualified: the lines are for people.
func (h *textHandler) WithGroup(string) slog.Handler { return h }

func (h *textHandler) Handle(_ context.Context, record slog.Record) error {
	var subject, block string
	var pairs strings.Builder
	add := func(attr slog.Attr) bool {
		switch text := attr.Value.Resolve().String(); attr.Key {
		case ResourceKey:
			subject = " " + h.style.Bold(style.Printable(text))
		case BlockKey:
			block = text
		default:
			if text == "" || strings.ContainsAny(text, " \"=") || style.Printable(text) != text {
				text = strconv.Quote(text)
			}
			pairs.WriteString(" " + h.style.Faint(attr.Key+"=") + text)
		}
		return true
	}
	for _, attr := range h.attrs {
		add(attr)
	}
	record.Attrs(add)
	_, err := io.WriteString(h.out, h.style.Faint(record.Time.Format("2006-01-02 15:04:05.000"))+" "+
		h.label(record.Level)+style.Printable(record.Message)+subject+pairs.String()+"\n"+block)
	return err
}

func (h *textHandler) label(level slog.Level) string {
	switch {
	case level >= slog.LevelError:
		return h.style.Bad("ERROR") + " "
	case level >= slog.LevelWarn:
		return h.style.Warn("WARN") + " "
	}
	return ""
}
