package history

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// ParseSpan reads a duration as Go spells it, after any whole years, weeks and days: 90m, 365d, 1w2d12h.
func ParseSpan(text string) (time.Duration, error) {
	rest, days := text, uint64(0)
	for _, unit := range [...]struct {
		letter string
		days   uint64
	}{{"y", 365}, {"w", 7}, {"d", 1}} {
		digits, after, found := strings.Cut(rest, unit.letter)
		if count, err := strconv.ParseUint(digits, 10, 32); found && err == nil {
			rest, days = after, days+count*unit.days
		}
	}
	span, err := time.ParseDuration("0s" + rest)
	if err != nil || text == "" || days > uint64((math.MaxInt64-span)/day) {
		return 0, fmt.Errorf("%q is not a duration such as 90m, 36h, 30d or 1y", text)
	}
	return span + time.Duration(days)*day, nil
}

// ParseTime reads a time as people spell it. Without a zone it is in that of now, and without a date it is the last such time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	on := func(days int, clock time.Time) time.Time {
		return time.Date(now.Year(), now.Month(), now.Day()+days, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
	}
	switch text {
	case "now":
		return now, nil
	case "today":
		return on(0, time.Time{}), nil
	case "yesterday":
		return on(-1, time.Time{}), nil
	}
	if span, err := ParseSpan(strings.TrimSuffix(strings.TrimPrefix(text, "-"), " ago")); err == nil {
		return now.Add(-span), nil
	}
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range [...]string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil && on(0, clock).After(now) {
			return on(-1, clock), nil
		} else if err == nil {
			return on(0, clock), nil
		}
	}
	return time.Time{}, fmt.Errorf(`%q is not a time such as 2h, 3d, 03:15, yesterday, 2026-03-01 or "2026-03-01 14:30"`, text)
}

// ParseSize reads a number of bytes with a unit: 500MB, 1.5GiB, 2G. A lone letter counts in powers of 1024.
func ParseSize(text string) (int64, error) {
	digits := strings.TrimRight(text, "KMGTkmgtiBb ")
	unit, factor := strings.ToUpper(strings.TrimSpace(text[len(digits):])), 0.0
	for power, prefix := range [...]string{"", "K", "M", "G", "T"} {
		switch unit {
		case prefix, prefix + "IB":
			factor = math.Pow(1024, float64(power))
		case prefix + "B":
			factor = math.Pow(1000, float64(power))
		}
	}
	if count, err := strconv.ParseFloat(digits, 64); err == nil && count*factor >= 1 && count*factor < 1<<60 {
		return int64(count * factor), nil
	}
	return 0, fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
}
