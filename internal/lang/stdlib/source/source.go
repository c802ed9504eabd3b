// Package source holds the inputs that built-ins read: files, the clock, facts and secrets.
package source

import (
	"errors"
	"time"

	"tend/internal/host/facts"
	"tend/internal/host/watch"
	"tend/internal/lang/builtin"
	"tend/internal/model/data"
	"tend/internal/model/diag"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	// retryInterval is how soon a failed read is tried again, since its cure may send no event.
	retryInterval = 5 * time.Second
	// busyInterval is how soon to see whether a writer has finished, which sends no event either.
	busyInterval = 20 * time.Millisecond
	// longestSleep bounds a wait for a time of day, so that a jump of the clock is noticed.
	longestSleep = 10 * time.Second
)

// reading sorts the outcome of a load into a value, a wait, or a reason why there is no value.
func reading(v value.Value, err error) builtin.Reading {
	var unknown *value.Unknown
	switch {
	case err == nil:
		return builtin.Reading{Value: v}
	case errors.Is(err, watch.ErrBusy):
		return builtin.Reading{Busy: true, Again: busyInterval}
	case errors.Is(err, facts.ErrNone):
		return builtin.Reading{Value: absent("%v", err)}
	case errors.As(Located(err), &unknown):
		return builtin.Reading{Value: unknown.Value()}
	}
	return builtin.Reading{Value: value.Unknownf(value.Unavailable, "%v", err).Value(), Again: retryInterval}
}

// polled is a reading that is taken again within an interval, unless that is 0.
func polled(interval time.Duration, v value.Value, err error) builtin.Reading {
	r := reading(v, err)
	if r.Again == 0 || interval > 0 && interval < r.Again {
		r.Again = interval
	}
	return r
}

// until is a reading that holds for some time by the wall clock.
func until(remaining time.Duration, v value.Value) builtin.Reading {
	return builtin.Reading{Value: v, Again: min(max(remaining, time.Millisecond), longestSleep)}
}

func absent(format string, args ...any) value.Value {
	return value.Unknownf(value.Absent, format, args...).Value()
}

// Located turns a fault in a data file or template into an Unknown that shows
// its line. It leaves the span empty, for the call that met the fault.
func Located(err error) error {
	var fault *data.Error
	if !errors.As(err, &fault) {
		return err
	}
	unknown := value.Unknownf(value.Invalid, "%v", fault)
	if fault.Span.File.Name != "" {
		unknown.Notes = []diag.Note{{Span: fault.Span, Message: "the fault is here"}}
	}
	return unknown
}

// unwatched is part of a source that has no events.
type unwatched struct{}

// Watches names nothing.
func (unwatched) Watches(*builtin.Host) []resource.Watch { return nil }
