// Package window is a stretch of the day that comes back each week, for the language and for deploys.
package window

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for hosts with no zone files

	"tend/internal/model/value"
)

const day = 24 * time.Hour

// Window is comparable, if equal zones are one pointer.
type Window struct {
	// from and to count from the midnight that starts the day it opens; to is later, by a day at most.
	from, to time.Duration
	// days marks the days on which it opens, by time.Weekday.
	days [7]bool
	zone *time.Location
}

// EveryDay is the range of days that leaves none out.
const EveryDay = "sun-sat"

// Parse takes two times of day, and days or ranges of days.
func Parse(from, to string, days []string, zone *time.Location) (Window, error) {
	w := Window{zone: zone}
	var fromErr, toErr, daysErr error
	w.from, fromErr = timeOfDay(from)
	w.to, toErr = timeOfDay(to)
	w.days, daysErr = weekdays(days)
	switch err := cmp.Or(fromErr, toErr, daysErr); {
	case err != nil:
		return Window{}, err
	case w.from == day:
		return Window{}, errors.New(`a window cannot open at 24:00; use "00:00"`)
	case w.from == w.to:
		return Window{}, errors.New(`from and to are the same; a whole day is "00:00" to "24:00"`)
	case w.to < w.from:
		w.to += day
	}
	return w, nil
}

// Zone finds a time zone by its name, or the host's by "local".
func Zone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "local") {
		return time.Local, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf(`there is no time zone %s; use a name such as "Europe/Berlin", "UTC" or "local"`, value.Str(name))
	}
	return zone, nil
}

// At tells whether the window is open, and for how long that holds at least.
func (w Window) At(now time.Time) (open bool, remaining time.Duration) {
	year, month, date := now.In(w.zone).Date()
	remaining = day / 2
	for shift := -1; shift <= 1; shift++ {
		midnight := time.Date(year, month, date+shift, 0, 0, 0, 0, time.UTC)
		if !w.days[midnight.Weekday()] {
			continue
		}
		start, end := firstShowing(midnight.Add(w.from), w.zone), firstShowing(midnight.Add(w.to), w.zone)
		if now.Before(start) {
			remaining = min(remaining, start.Sub(now))
		} else if now.Before(end) {
			open, remaining = true, min(remaining, end.Sub(now))
		}
	}
	return open, remaining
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

func timeOfDay(text string) (time.Duration, error) {
	if text == "24:00" {
		return day, nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(t.Truncate(day)), nil
		}
	}
	return 0, fmt.Errorf(`%s is not a time of day such as "02:30" or "22:00:30"`, value.Str(text))
}

// weekdays reads a list of days and ranges of days.
func weekdays(list []string) (days [7]bool, err error) {
	for _, item := range list {
		firstName, lastName, isRange := strings.Cut(item, "-")
		if !isRange {
			lastName = firstName
		}
		first, last := weekday(firstName), weekday(lastName)
		if first < 0 || last < 0 {
			return days, fmt.Errorf(`%s is not a day such as "mon", or a range such as "mon-fri"`, value.Str(item))
		}
		for days[first] = true; first != last; days[first] = true {
			first = (first + 1) % len(days)
		}
	}
	return days, nil
}

// weekday gives the number of a day named by at least three letters, or -1.
func weekday(name string) int {
	name = strings.ToLower(strings.TrimSpace(name))
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(d.String()), name) {
			return int(d)
		}
	}
	return -1
}
