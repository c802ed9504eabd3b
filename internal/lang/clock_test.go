package lang

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"tend/internal/host/watch"
)

func TestAJumpOfTheClockIsFollowedWithinTenSeconds(t *testing.T) {
	const day = 24 * time.Hour
	noon, config := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), testConfig(t)
	runtime := New(config)
	program := compile(t, runtime, fmt.Sprintf(`file "/a" {
		content = "day ${(time.now(24h) - %d) / 86400}, due ${time.reached(%d)}, night ${time.window("22:00", "04:00")}"
	}`, noon.Truncate(day).Unix(), noon.Add(day).Unix()))
	synctest.Test(t, func(t *testing.T) {
		// Timers run on the bubble's clock, and only the time of day jumps.
		wall := noon
		runtime.hub, runtime.host.Now = watch.New(nil), func() time.Time { return wall }
		defer runtime.hub.Close()
		r := start(t, program, newEngine(), nil)
		for _, jump := range []struct {
			to   time.Time
			want string
		}{
			{noon, "day 0, due false, night false"},
			{noon.Add(3650*day + 11*time.Hour), "day 3650, due true, night true"},
			{noon.Add(-day), "day -1, due false, night false"},
		} {
			wall = jump.to
			time.Sleep(10 * time.Second)
			synctest.Wait()
			r.settle()
			r.expect(fmt.Sprintf(`file["/a"] content=%q live`, jump.want))
		}
	})
}
