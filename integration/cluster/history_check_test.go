package cluster

import (
	"strings"
	"testing"
	"time"
)

func TestHistoriesAreJudged(t *testing.T) {
	t.Parallel()
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	led := func(election, node string, term, from, to int64) stint {
		return stint{election, node, term, at(from), at(to)}
	}
	saw := func(versions ...int) (all []sighting) {
		for i, version := range versions {
			all = append(all, sighting{"a", "x", version, at(int64(10 * (i + 1)))})
		}
		return all
	}
	away := func(from, to int64, crashed bool) []absence { return []absence{{"a", at(from), at(to), crashed}} }
	withdrawn := func(second int64) map[string]time.Time { return map[string]time.Time{"x": at(second)} }
	succession := []stint{led("one", "a", 1, 0, 10), led("one", "b", 2, 10, 20), led("one", "b", 2, 21, 30)}
	fall := []stint{led("one", "a", 2, 0, 10), led("one", "b", 1, 10, 20)}
	overlap := []stint{led("one", "a", 1, 0, 20), led("one", "b", 2, 10, 30)}
	pair := []stint{led("two", "a", 2, 0, 30), led("two", "b", 1, 1, 10), led("two", "c", 3, 10, 30)}

	for name, test := range map[string]struct {
		history
		fault string
	}{
		"succession":              {history{claimed: succession, acted: succession}, ""},
		"a logged term falls":     {history{claimed: fall}, "term fell"},
		"a written term falls":    {history{acted: fall}, "term fell"},
		"a node's own term falls": {history{claimed: []stint{led("two", "a", 2, 0, 1), led("two", "a", 1, 2, 3)}}, "term fell"},
		"a term is shared":        {history{claimed: []stint{led("two", "a", 1, 0, 1), led("two", "b", 1, 2, 3)}}, "was shared"},
		"a lease ends early":      {history{claimed: succession, cutShort: succession[:1]}, "lease ended"},
		"two claim":               {history{claimed: overlap}, "too many"},
		"a frozen node claims":    {history{claimed: overlap, absences: away(5, 20, false)}, "too many"},
		"two act":                 {history{acted: overlap}, "too many"},
		"a frozen node's file":    {history{acted: overlap, absences: away(5, 20, false)}, ""},
		"a thawed node's file":    {history{acted: overlap, absences: away(5, 15, false)}, "too many"},
		"a file before a freeze":  {history{acted: overlap, absences: away(15, 20, false)}, "too many"},
		"two in two seats":        {history{claimed: pair, acted: pair}, ""},
		"three in two seats":      {history{claimed: append([]stint{led("two", "d", 4, 15, 16)}, pair...)}, "too many"},
		"withdrawal":              {history{sightings: saw(1, 1, 3, vanished), withdrawn: withdrawn(35)}, ""},
		"loss":                    {history{sightings: saw(1, vanished, 1)}, "lost"},
		"loss before withdrawal":  {history{sightings: saw(1, vanished), withdrawn: withdrawn(25)}, "lost"},
		"emptying":                {history{sightings: saw(1, unreadable)}, "emptied"},
		"an old version":          {history{sightings: saw(2, 1)}, "set back"},
		"revival":                 {history{sightings: saw(1, vanished, 1), withdrawn: withdrawn(15)}, "set back"},
		"a crash before settling": {history{sightings: saw(1, 2, 1), absences: away(20, 25, true)}, ""},
		"a crash after settling":  {history{sightings: saw(1, 2, 1), absences: away(23, 25, true)}, "set back"},
		"a crash loses all":       {history{sightings: saw(1, 2, vanished), absences: away(20, 25, true)}, "lost"},
	} {
		test.seats = map[string]int{"one": 1, "two": 2}
		if err := test.check(); (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
			t.Errorf("%s: got %v, want %q", name, err, test.fault)
		}
	}
}
