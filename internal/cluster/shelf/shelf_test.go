package shelf

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const day = 24 * time.Hour

func onDay(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }

func something(to io.Writer) error {
	_, err := io.WriteString(to, "something")
	return err
}

func add(t *testing.T, s Shelf, reason string, days ...int) {
	t.Helper()
	for _, n := range days {
		if _, err := s.Add(reason, onDay(n), 2, 0, something); err != nil {
			t.Fatal(err)
		}
	}
}

func holds(t *testing.T, s Shelf, want ...int) {
	t.Helper()
	var got []int
	for _, snapshot := range s.List(onDay(31)) {
		got = append(got, snapshot.Taken.Day())
	}
	if entries, _ := os.ReadDir(string(s)); !slices.Equal(got, want) || len(entries) != len(want) {
		t.Errorf("holds the days %v in %v, want %v", got, entries, want)
	}
}

func TestEachReasonKeepsItsOwn(t *testing.T) {
	s := Shelf(filepath.Join(t.TempDir(), "new"))
	add(t, s, "scheduled", 1, 2, 3)
	add(t, s, "deploy", 4, 5, 6)
	holds(t, s, 2, 3, 5, 6)
	for now, want := range map[time.Time]time.Duration{onDay(3).Add(time.Hour): 23 * time.Hour, onDay(6): 0} {
		if got := s.Due("scheduled", day, now); got != want {
			t.Errorf("at %v it is due in %v, want %v", now, got, want)
		}
	}
}

func TestAClockThatIsSetBackNeitherStopsNorMultipliesSnapshots(t *testing.T) {
	s := Shelf(t.TempDir())
	add(t, s, "scheduled", 20, 21)
	before := s.Due("scheduled", day, onDay(1))
	add(t, s, "scheduled", 1)
	if after := s.Due("scheduled", day, onDay(1)); before != 0 || after != day {
		t.Errorf("due in %v, and then in %v", before, after)
	}
	holds(t, s, 1, 21)
}

func TestAFailureHarmsNothing(t *testing.T) {
	s := Shelf(t.TempDir())
	add(t, s, "scheduled", 1, 2)
	if err := os.WriteFile(filepath.Join(string(s), ".tend-crashed.tmp"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Add("scheduled", onDay(3), 1, 1<<60, something); err == nil || !strings.Contains(err.Error(), "too full") {
		t.Errorf("got %v", err)
	}
	if _, err := s.Add("scheduled", onDay(3), 1, 0, func(to io.Writer) error { return errors.Join(something(to), syscall.ENOSPC) }); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	holds(t, s, 1, 2)
}
