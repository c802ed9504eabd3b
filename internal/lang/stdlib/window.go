package stdlib

import (
	"cmp"

	"tend/internal/lang/builtin"
	"tend/internal/lang/stdlib/source"
	"tend/internal/model/value"
	"tend/internal/model/window"
)

func (z *zones) window(c builtin.Context, args []value.Value) (value.Value, error) {
	days := []string{window.EveryDay}
	if !args[2].IsNull() {
		days = nil
		for _, item := range args[2].Items() {
			days = append(days, item.Str())
		}
	}
	zone, zoneErr := z.get(args[3].Str())
	weekly, err := window.Parse(args[0].Str(), args[1].Str(), days, zone)
	if err := cmp.Or(err, zoneErr); err != nil {
		return value.Value{}, err
	}
	return c.Read(source.Window{Window: weekly})
}
