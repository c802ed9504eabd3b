package window

import (
	"strings"
	"testing"
	"time"
)

func FuzzWindow(f *testing.F) {
	f.Add("22:00", "04:00:30", "fri-mon,wed", uint8(0), uint32(1_711_846_000))
	f.Add("02:30", "24:00", "Sunday", uint8(1), uint32(1_325_239_000))
	var zones []*time.Location
	for _, name := range []string{"Europe/Berlin", "Pacific/Apia", "Australia/Lord_Howe", "America/Havana", "UTC"} {
		if zone, err := Zone(name); err == nil {
			zones = append(zones, zone)
		}
	}
	f.Fuzz(func(t *testing.T, from, to, days string, zone uint8, second uint32) {
		w, err := Parse(from, to, strings.Split(days, ","), zones[int(zone)%len(zones)])
		if err != nil {
			return
		}
		now := time.Unix(int64(second), 0)
		open, remaining := w.At(now)
		if still, _ := w.At(now.Add(remaining - 1)); remaining <= 0 || still != open {
			t.Fatalf("at %s, open = %t does not hold for %s", now.In(w.zone), open, remaining)
		}
	})
}
