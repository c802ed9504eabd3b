package stdlib

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lestrrat-go/strftime"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/types"
	"tend/internal/model/value"
	"tend/internal/model/window"
)

// zones gives one pointer for one name, which keeps equal windows equal as sources.
type zones struct{ memo[*time.Location] }

func timeModule() builtin.Module {
	z := &zones{memo[*time.Location]{compute: window.Zone}}
	t, zone := param("t", types.Int), optional("zone", types.Str, value.Str("UTC"))
	zone.Check = z.check
	return builtin.Module{
		Name: "time", Doc: "The clock. A time is an int: seconds since 1970. A `zone` is a name such as \"Europe/Berlin\", or \"local\" for the host's.",
		Funcs: []*builtin.Func{
			{
				Name: "now", Doc: "Gives the time, rounded down to a multiple of `granularity`. It changes only that often, and so does what reads it.",
				Example: `time.now(1h) % 3600`, Gives: `0`,
				Params: params(param("granularity", types.Duration)), Result: types.Int, Call: now,
			},
			{
				Name: "reached", Doc: "Tells whether a time has come. It turns true at that moment.",
				Example: `time.reached(time.parse("2020-01-01"))`, Gives: `true`,
				Params: params(t), Result: types.Bool,
				Call: func(c builtin.Context, args []value.Value) (value.Value, error) {
					at, err := moment(args[0])
					if err != nil {
						return value.Value{}, err
					}
					return c.Read(source.Deadline{At: at.Unix()})
				},
			},
			{
				Name: "window", Doc: "Tells whether the time of day is from `from` up to `to`. If `to` is earlier, the window runs past midnight. `days` are those on which it opens, such as `[\"mon-thu\", \"sat\"]`; by default, all.",
				Example: `time.window("22:00", "04:00", days = ["sat", "sun"], zone = "Europe/Berlin")`,
				Params:  append(strParams("from", "to"), optional("days", types.Optional(strs), value.Null()), zone),
				Result:  types.Bool, Call: linear(z.window),
			},
			{
				Name: "sustained", Doc: "Turns true once `condition` has been true for `duration` without a break, and false again once it has been false for `release`. Until either happens after tend starts, it is `initial`.",
				Example: `time.sustained(sys.load().one > 1000.0, 30s, release = 5m)`, Gives: `false`,
				Params: params(builtin.Param{Name: "condition", Type: types.Bool, Lenient: true}, param("duration", types.Duration),
					optional("release", types.Duration, value.Duration(0)), optional("initial", types.Bool, value.Bool(false))),
				Result: types.Bool, Call: sustained,
			},
			{
				Name: "format", Doc: "Writes a time in a layout with the verbs of `strftime`.",
				Example: `time.format(0, "%F %H:%M", "Asia/Tokyo")`, Gives: `"1970-01-01 09:00"`,
				Params: params(t, optional("layout", types.Str, value.Str("%Y-%m-%dT%H:%M:%S%z")), zone), Result: types.Str, Call: linear(z.format),
			},
			{
				Name: "parts", Doc: "Splits a time into the fields of the calendar. `weekday` is \"mon\" to \"sun\", and `week` is the ISO week.",
				Example: `time.parts(0).weekday`, Gives: `"thu"`,
				Params: params(t, zone), Call: fallible(z.parts),
				Result: types.Record(field("year", types.Int), field("month", types.Int), field("day", types.Int), field("hour", types.Int),
					field("minute", types.Int), field("second", types.Int), field("week", types.Int), field("weekday", types.Str)),
			},
			{
				Name: "parse", Doc: "Reads a date, a date and time, or an RFC 3339 time. `zone` applies if the text names no offset.",
				Example: `time.parse("1970-01-02 00:00")`, Gives: `86400`,
				Params: params(param("text", types.Str), zone), Result: types.Int, Call: fallible(z.parse),
			},
			{
				Name: "seconds", Doc: "Counts the whole seconds in a duration.", Example: `time.seconds(2m)`, Gives: `120`,
				Params: params(param("d", types.Duration)), Result: types.Int,
				Call: pure(func(args []value.Value) value.Value { return value.Int(int64(args[0].Duration() / time.Second)) }),
			},
		},
	}
}

func now(c builtin.Context, args []value.Value) (value.Value, error) {
	step := args[0].Duration()
	if step <= 0 || step%time.Second != 0 {
		return value.Value{}, fmt.Errorf("granularity must be a whole number of seconds, at least 1s, not %s", args[0])
	}
	return c.Read(source.Clock{Step: step})
}

func sustained(c builtin.Context, args []value.Value) (value.Value, error) {
	condition, rise, fall := args[0], args[1].Duration(), args[2].Duration()
	if rise < 0 || fall < 0 {
		return value.Value{}, errors.New("a duration to wait cannot be negative")
	}
	// The latch is read even while the condition is unknown, or its result would be forgotten.
	latch := source.Latch{Site: c.Site(), Initial: args[3].Bool()}
	_, latchErr := c.Read(latch)
	switch {
	case condition.Unknown() != nil:
		return value.Value{}, condition.Unknown()
	case latchErr != nil:
		return value.Value{}, latchErr
	case condition.Kind() != value.BoolKind:
		return value.Value{}, fmt.Errorf("the condition is a %s, not a bool", condition.Kind())
	case condition.Bool():
		return c.Read(source.Timer{Latch: latch, Condition: true, Delay: rise})
	}
	return c.Read(source.Timer{Latch: latch, Delay: fall})
}

func moment(t value.Value) (time.Time, error) {
	const firstSecond, lastSecond = -62135596800, 253402300799
	if t.Int() < firstSecond || t.Int() > lastSecond {
		return time.Time{}, fmt.Errorf("%s is not in the years 1 to 9999; a time counts seconds, not milliseconds", t)
	}
	return time.Unix(t.Int(), 0), nil
}

func (z *zones) local(t, zone value.Value) (time.Time, error) {
	location, err := z.get(zone.Str())
	if err != nil {
		return time.Time{}, err
	}
	at, err := moment(t)
	return at.In(location), err
}

func (z *zones) format(c builtin.Context, args []value.Value) (value.Value, error) {
	const mostGrowth = 16 // %c is the longest verb
	at, err := z.local(args[0], args[2])
	if err == nil {
		err = afford(c, args[1].Size(), mostGrowth)
	}
	if err != nil {
		return value.Value{}, err
	}
	text, err := strftime.Format(args[1].Str(), at, strftime.WithUnixSeconds('s'))
	if err != nil {
		return value.Value{}, fmt.Errorf("the layout %s has a verb that strftime does not know", args[1])
	}
	return value.Str(text), nil
}

func (z *zones) parts(args []value.Value) (value.Value, error) {
	at, err := z.local(args[0], args[1])
	_, week := at.ISOWeek()
	number := func(name string, n int) value.Entry { return value.Field(name, value.Int(int64(n))) }
	return value.Record(number("year", at.Year()), number("month", int(at.Month())), number("day", at.Day()),
		number("hour", at.Hour()), number("minute", at.Minute()), number("second", at.Second()), number("week", week),
		value.Field("weekday", value.Str(strings.ToLower(at.Weekday().String()[:3])))), err
}

func (z *zones) parse(args []value.Value) (value.Value, error) {
	location, err := z.get(args[1].Str())
	if err != nil {
		return value.Value{}, err
	}
	text := strings.Replace(strings.TrimSpace(args[0].Str()), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, location); err == nil {
			return value.Int(at.Unix()), nil
		}
	}
	return value.Value{}, fmt.Errorf("%s is not a time such as 2030-01-31, 2030-01-31 22:00 or 2030-01-31T22:00:00+01:00", args[0])
}
