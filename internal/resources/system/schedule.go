package system

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// scheduleField is one of the five fields of a cron schedule.
type scheduleField struct {
	name        string
	least, most int
	// names spell the values from least on.
	names string
}

// scheduleProblem says what is wrong with a schedule, if anything. It allows what Debian's cron and cronie both read.
func scheduleProblem(schedule string) string {
	words := strings.Fields(schedule)
	if len(words) == 1 && strings.HasPrefix(words[0], "@") {
		known := []string{"@reboot", "@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"}
		if !slices.Contains(known, words[0]) {
			return "must be five fields, or one of " + strings.Join(known, ", ")
		}
		return ""
	}
	fields := [...]scheduleField{
		{"minute", 0, 59, ""},
		{"hour", 0, 23, ""},
		{"day of the month", 1, 31, ""},
		{"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
		{"day of the week", 0, 7, "sun mon tue wed thu fri sat"},
	}
	if len(words) != len(fields) {
		return fmt.Sprintf("must have five fields (minute, hour, day of the month, month, day of the week), not %d", len(words))
	}
	for i, field := range fields {
		for item := range strings.SplitSeq(words[i], ",") {
			if problem := field.problem(item); problem != "" {
				return "the " + field.name + " " + problem
			}
		}
	}
	return ""
}

func (f scheduleField) problem(item string) string {
	span, step, stepped := strings.Cut(item, "/")
	from, to, ranged := strings.Cut(span, "-")
	if !ranged {
		to = from
	}
	first, firstOK := f.value(from)
	last, lastOK := f.value(to)
	stride, strideErr := strconv.ParseUint(step, 10, 8)
	switch {
	case span != "*" && (!firstOK || !lastOK):
		return fmt.Sprintf("must be *, or from %d to %d", f.least, f.most)
	case first > last:
		return "has a range that runs backwards"
	case stepped && span != "*" && !ranged:
		return "can have a step only after * or a range"
	case stepped && (strideErr != nil || stride < 1 || int(stride) > f.most+1):
		return fmt.Sprintf("must have a step from 1 to %d", f.most+1)
	}
	return ""
}

func (f scheduleField) value(word string) (int, bool) {
	if at := slices.Index(strings.Fields(f.names), strings.ToLower(word)); at >= 0 {
		return f.least + at, true
	}
	n, err := strconv.ParseUint(word, 10, 8)
	return int(n), err == nil && int(n) >= f.least && int(n) <= f.most
}
