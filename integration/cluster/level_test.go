package cluster

import (
	"fmt"
	"strings"
	"testing"
)

// gauge is something that must not grow for as long as a node runs. Those before database are of the process.
type gauge int

const (
	goroutines gauge = iota
	descriptors
	watches
	liveHeap
	privateMemory
	database
	raftLog
	snapshots
	otherState
	stateEntries
	gaugeCount
)

// allowances say how far each level may rise: by an amount, and a share of what it was.
var allowances = [gaugeCount]struct {
	name          string
	amount, share float64
}{
	goroutines:    {"goroutines", 5, 0},
	descriptors:   {"descriptors", 3, 0},
	watches:       {"watches", 0, 0},
	liveHeap:      {"heap-MB", 0.5, 0.1},
	privateMemory: {"private-MB", 2, 0.1},
	database:      {"database-MB", 0, 0.2},
	raftLog:       {"raft-log-MB", 1, 0},
	snapshots:     {"snapshots-MB", 0, 0.25},
	otherState:    {"other-state-MB", 0.1, 0.1},
	stateEntries:  {"state-entries", 5, 0},
}

func (g gauge) flat(node string, early, late float64) error {
	if a := allowances[g]; late > early+a.amount+early*a.share {
		return fmt.Errorf("on %s, %s rose from %.4g to %.4g", node, a.name, early, late)
	}
	return nil
}

// reading has a value for each gauge.
type reading [gaugeCount]float64

func (r reading) String() string {
	var parts []string
	for g, value := range r {
		parts = append(parts, fmt.Sprintf("%s=%.4g", allowances[g].name, value))
	}
	return strings.Join(parts, " ")
}

// levels gives the least of each gauge in the fourth sixth of a run, and in the last. Until the
// half, what the store keeps for a fixed time is still filling up. A leak raises the least; garbage and a spell as leader do not.
func levels(readings []reading) (early, late reading) {
	least := func(some []reading) reading {
		floor := some[0]
		for _, r := range some {
			for g := range r {
				floor[g] = min(floor[g], r[g])
			}
		}
		return floor
	}
	half, sixth := len(readings)/2, max(len(readings)/6, 1)
	return least(readings[half : half+sixth]), least(readings[len(readings)-sixth:])
}

func TestLevelsTellALeakFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		at    func(round int) int
		leaks bool
	}{
		"level":                {func(int) int { return 100 }, false},
		"filling up":           {func(round int) int { return min(round, 30) }, false},
		"a saw":                {func(round int) int { return 100 + round%7*10 }, false},
		"one a round":          {func(round int) int { return 100 + round }, true},
		"one a swap, in a saw": {func(round int) int { return 100 + round/3 + round%2*50 }, true},
	} {
		readings := make([]reading, 60)
		for round := range readings {
			readings[round][goroutines] = float64(c.at(round))
		}
		early, late := levels(readings)
		if err := goroutines.flat("a", early[goroutines], late[goroutines]); (err != nil) != c.leaks {
			t.Errorf("%s: %v", name, err)
		}
	}
}
