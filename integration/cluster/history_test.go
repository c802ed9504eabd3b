package cluster

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// withdrawalTime is how long a node on a busy machine may take to remove a file once it
	// no longer leads. One that has just started first waits a second for the election.
	withdrawalTime = 2 * time.Second
	// settlingTime is how long a collector must have run with an export before a crash may not take it back.
	settlingTime = time.Second
)

// history is what happened to a cluster. All its times are of one machine's clock.
type history struct {
	// seats is how many each election has.
	seats map[string]int
	// claimed are the stints that nodes have logged, and acted those that their files have shown.
	claimed, acted []stint
	// cutShort are those of claimed that the store ended while their nodes could still prove them.
	cutShort  []stint
	absences  []absence
	sightings []sighting
	// withdrawn is when each export left its node's program. No name is used again.
	withdrawn map[string]time.Time
}

// stint is a stretch of leading. Its term is zero where it was not seen.
type stint struct {
	election, node string
	term           int64
	from, to       time.Time
}

func (s stint) String() string {
	return fmt.Sprintf("%s led %q in term %d from %s to %s", s.node, s.election, s.term, clock(s.from), clock(s.to))
}

func clock(at time.Time) string { return at.Format("15:04:05.000") }

// absence is a stretch in which a node could not act: it was frozen, or had crashed.
type absence struct {
	node     string
	from, to time.Time
	crashed  bool
}

// sighting is a change to a collected file. Its exporter counts the versions from 1.
type sighting struct {
	collector, export string
	version           int
	at                time.Time
}

// The versions of a file that has none.
const (
	unreadable = 0
	vanished   = -1
)

func (h history) check() error {
	if len(h.cutShort) > 0 {
		return fmt.Errorf("a lease ended before its leader had stepped down: %v", h.cutShort)
	}
	return errors.Join(
		h.checkTerms(h.claimed), h.checkTerms(h.acted),
		// A log's times are whole milliseconds.
		h.checkSeats(h.claimed, time.Millisecond), h.checkSeats(h.whilePresent(h.acted), withdrawalTime),
		h.checkExports(),
	)
}

func inOrder(stints []stint) []stint {
	return slices.SortedStableFunc(slices.Values(stints), func(a, b stint) int { return a.from.Compare(b.from) })
}

// checkTerms makes sure that a term is one node's, and is not below an earlier one. Where there
// are several seats, a leader may keep its term while others come and go, so only each node's own must rise.
func (h history) checkTerms(stints []stint) error {
	stints = slices.DeleteFunc(inOrder(stints), func(s stint) bool { return s.term == 0 || s.to.Before(s.from) })
	for i, later := range stints {
		for _, earlier := range stints[:i] {
			switch {
			case earlier.election != later.election:
			case earlier.term == later.term && earlier.node != later.node:
				return fmt.Errorf("a term was shared: %v, and %v", earlier, later)
			case earlier.term > later.term && (earlier.node == later.node || h.seats[later.election] == 1):
				return fmt.Errorf("a term fell: %v, and then %v", earlier, later)
			}
		}
	}
	return nil
}

// checkSeats makes sure that no more nodes led at once than there are seats, leaving out the last moments of each stint.
func (h history) checkSeats(stints []stint, allowance time.Duration) error {
	sitting := map[string][]stint{}
	for _, s := range inOrder(stints) {
		present := slices.DeleteFunc(append(sitting[s.election], s), func(other stint) bool { return other.to.Sub(s.from) <= allowance })
		if sitting[s.election] = present; len(present) > h.seats[s.election] {
			return fmt.Errorf("too many led at once: %v", present)
		}
	}
	return nil
}

// whilePresent cuts from each stint the times at which its node could not have withdrawn anything.
func (h history) whilePresent(stints []stint) (pieces []stint) {
	for _, rest := range stints {
		for _, gap := range h.absences {
			if gap.node == rest.node && gap.from.Before(rest.to) && gap.to.After(rest.from) {
				before := rest
				before.to, rest.from = gap.from, gap.to
				pieces = append(pieces, before)
			}
		}
		pieces = append(pieces, rest)
	}
	return pieces
}

// checkExports makes sure that no collector has gone back on an export that had settled there.
func (h history) checkExports() error {
	type file struct{ collector, export string }
	settled := map[file]int{}
	for _, s := range h.sightings {
		f, progress := file{s.collector, s.export}, s.version
		if at, ok := h.withdrawn[s.export]; ok && s.version == vanished && !s.at.Before(at) {
			progress = math.MaxInt
		}
		fault := ""
		switch reached, has := settled[f]; {
		case s.version == unreadable:
			fault = "emptied or damaged"
		case has && progress == vanished:
			fault = "lost"
		case has && progress < reached:
			fault = fmt.Sprint("set back to version ", s.version)
		case !h.crashedAround(s.collector, s.at):
			settled[f] = progress
		}
		if fault != "" {
			return fmt.Errorf("the export %s was %s on %s at %s", s.export, fault, s.collector, clock(s.at))
		}
	}
	return nil
}

func (h history) crashedAround(node string, at time.Time) bool {
	return slices.ContainsFunc(h.absences, func(gap absence) bool {
		return gap.crashed && gap.node == node && gap.from.Sub(at).Abs() < settlingTime
	})
}
