package sched

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"tend/resource"
)

// resyncWakes gives the numbers of the nodes that each wake of the first resync checks.
func resyncWakes(t *testing.T, count int, batch resource.Batch) (wakes [][]int) {
	t.Helper()
	const interval = 10 * time.Minute
	s := New(Limits{Quick: count})
	runAll := func() (numbers []int) {
		for runs := s.Dispatch(); len(runs) > 0; runs = s.Dispatch() {
			for _, run := range runs {
				for _, item := range run.Items {
					number, _ := strconv.Atoi(item.ID.Name)
					numbers = append(numbers, number)
				}
				s.Finish(run, make([]Result, len(run.Items)))
			}
		}
		return slices.Sorted(slices.Values(numbers))
	}
	for number := range count {
		s.Put(id(strconv.Itoa(number)), Task{Batch: batch, Resync: interval}, true)
	}
	runAll()
	for at, _ := s.NextWake(); at <= interval; at, _ = s.NextWake() {
		s.Advance(at)
		wakes = append(wakes, runAll())
	}
	if checked := len(slices.Concat(wakes...)); checked != count {
		t.Fatalf("%d of %d nodes were checked within the interval", checked, count)
	}
	return wakes
}

func TestAResyncChecksNeighboursInABatchTogether(t *testing.T) {
	wakes := resyncWakes(t, 10*slotNeighbours, resource.Batch{Key: "files", Limit: 1000})
	if len(wakes) != 10 {
		t.Fatalf("got %d wakes, want 10", len(wakes))
	}
	for _, numbers := range wakes {
		if first, last := numbers[0], numbers[len(numbers)-1]; last-first+1 != len(numbers) {
			t.Errorf("one wake checks %d nodes, scattered from %d to %d", len(numbers), first, last)
		}
	}
}

func TestAResyncSpreadsWhatRunsAlone(t *testing.T) {
	if wakes := resyncWakes(t, resyncSlots, resource.Batch{}); len(wakes) != resyncSlots {
		t.Errorf("got %d wakes, want one for each of %d nodes", len(wakes), resyncSlots)
	}
}
