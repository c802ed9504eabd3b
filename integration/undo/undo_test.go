// Package undo plays drawn series of programs and of outsiders' changes through the real engine
// and kinds, and holds the host to what the manual promises of undo and rollback.
package undo

import (
	"cmp"
	"flag"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var (
	firstSeed = flag.Uint64("undo.seed", 1, "draws the first scenario")
	scenarios = flag.Uint64("undo.scenarios", 20, "how many scenarios to draw")
	failures  = flag.Int("undo.failures", 1, "how many failures to shrink before giving up")
)

func TestDrawnScenarios(t *testing.T) {
	from, count, failed := newSources(t), tally{}, 0
	for seed := *firstSeed; seed < *firstSeed+*scenarios && failed < *failures; seed++ {
		s := draw(seed)
		err := play(t, from, s, &count)
		if err == nil {
			continue
		}
		s = shrink(s, func(smaller scenario) bool {
			again := play(t, from, smaller, &tally{})
			err = cmp.Or(again, err)
			return again != nil
		})
		failed++
		t.Errorf("-undo.seed %d: %v\n%v", seed, err, s)
	}
	if t.Logf("%+v", count); *scenarios >= 20 && count.restored == 0 {
		t.Error("nothing was undone")
	}
}

// Each of these has once broken a promise.
func TestKeptScenarios(t *testing.T) {
	kept, err := txtar.ParseFile("testdata/scenarios.txtar")
	if err != nil {
		t.Fatal(err)
	}
	from := newSources(t)
	for _, entry := range kept.Files {
		t.Run(entry.Name, func(t *testing.T) {
			var count tally
			s, err := parse(string(entry.Data))
			if err == nil {
				err = play(t, from, s, &count)
			}
			if err != nil || count.rejected > 0 {
				t.Errorf("%v, with %d programs rejected", err, count.rejected)
			}
		})
	}
}
