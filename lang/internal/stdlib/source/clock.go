package source

import (
	"context"
	"fmt"
	"time"

	"tend/internal/value"
	"tend/lang/internal/builtin"
)

// Clock is the Unix time in seconds, rounded down to a multiple of Step.
type Clock struct {
	unwatched
	// Step is a whole number of seconds.
	Step time.Duration
}

func (c Clock) String() string { return fmt.Sprintf("time.now(%s)", value.Duration(c.Step)) }

// Load reads the clock, and asks to be woken at the next step.
func (c Clock) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	now := host.Now()
	rounded := now.Unix() - now.Unix()%int64(c.Step/time.Second)
	return until(time.Unix(rounded, 0).Add(c.Step).Sub(now), value.Int(rounded))
}

// Deadline tells whether the Unix time At has come.
type Deadline struct {
	unwatched
	At int64
}

func (d Deadline) String() string { return fmt.Sprintf("time.reached(%d)", d.At) }

// Load reads the clock. It goes on doing so afterwards, in case the clock is set back.
func (d Deadline) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	if remaining := time.Unix(d.At, 0).Sub(host.Now()); remaining > 0 {
		return until(remaining, value.Bool(false))
	}
	return until(longestSleep, value.Bool(true))
}

// Window tells whether the time of day is in a weekly window.
type Window struct {
	unwatched
	// From and To count from the midnight that starts the day it opens; To is later, by a day at most.
	From, To time.Duration
	// Days marks the days on which it opens, by time.Weekday.
	Days [7]bool
	Zone *time.Location
}

func (Window) String() string { return "time.window()" }

// Load reads the clock, and asks to be woken when the window next opens or closes.
func (w Window) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	now := host.Now()
	year, month, day := now.In(w.Zone).Date()
	open, remaining := false, longestSleep
	for shift := -1; shift <= 1; shift++ {
		midnight := time.Date(year, month, day+shift, 0, 0, 0, 0, time.UTC)
		if !w.Days[midnight.Weekday()] {
			continue
		}
		start, end := firstShowing(midnight.Add(w.From), w.Zone), firstShowing(midnight.Add(w.To), w.Zone)
		if now.Before(start) {
			remaining = min(remaining, start.Sub(now))
		} else if now.Before(end) {
			open, remaining = true, min(remaining, end.Sub(now))
		}
	}
	return until(remaining, value.Bool(open))
}

// firstShowing gives the first moment at which clocks in zone show wall, which
// is written in UTC, or anything later. time.Date leaves that open when the clocks change.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	for period := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := period.Zone()
		start, end := period.ZoneBounds()
		moment := wall.Add(-time.Duration(offset) * time.Second)
		if moment.Before(start) {
			return start
		}
		if !end.After(period) || moment.Before(end) {
			return moment
		}
		period = end
	}
}
