package source

import (
	"context"
	"fmt"
	"time"

	"tend/internal/lang/builtin"
	"tend/internal/model/value"
	"tend/internal/model/window"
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
	window.Window
}

func (Window) String() string { return "time.window()" }

// Load reads the clock, and asks to be woken when the window next opens or closes.
func (w Window) Load(_ context.Context, host *builtin.Host) builtin.Reading {
	open, remaining := w.At(host.Now())
	return until(remaining, value.Bool(open))
}
