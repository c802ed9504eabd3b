package stdlib

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"tend/internal/value"
	"tend/lang/internal/builtin"
	"tend/lang/internal/stdlib/source"
)

const day = 24 * time.Hour

func (z *zones) window(c builtin.Context, args []value.Value) (value.Value, error) {
	from, fromErr := timeOfDay(args[0])
	to, toErr := timeOfDay(args[1])
	days, daysErr := weekdays(args[2])
	zone, zoneErr := z.get(args[3].Str())
	switch err := cmp.Or(fromErr, toErr, daysErr, zoneErr); {
	case err != nil:
		return value.Value{}, err
	case from == day:
		return value.Value{}, errors.New(`a window cannot open at 24:00; use "00:00"`)
	case from == to:
		return value.Value{}, errors.New(`from and to are the same; a whole day is "00:00" to "24:00"`)
	case to < from:
		to += day
	}
	return c.Read(source.Window{From: from, To: to, Days: days, Zone: zone})
}

func timeOfDay(text value.Value) (time.Duration, error) {
	if text.Str() == "24:00" {
		return day, nil
	}
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, text.Str()); err == nil {
			return t.Sub(t.Truncate(day)), nil
		}
	}
	return 0, fmt.Errorf(`%s is not a time of day such as "02:30" or "22:00:30"`, text)
}

// weekdays reads a list of days and ranges of days. Null means every day.
func weekdays(list value.Value) (days [7]bool, err error) {
	if list.IsNull() {
		list = value.List(value.Str("sun-sat"))
	}
	for _, item := range list.Items() {
		firstName, lastName, isRange := strings.Cut(item.Str(), "-")
		if !isRange {
			lastName = firstName
		}
		first, last := weekday(firstName), weekday(lastName)
		if first < 0 || last < 0 {
			return days, fmt.Errorf(`%s is not a day such as "mon", or a range such as "mon-fri"`, item)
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
