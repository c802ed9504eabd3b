package overview

import (
	"encoding/json"
	"fmt"
	"time"

	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/observe/insight"
)

const (
	timelinePrefix = fleet.Private + "timeline/"
	sampleVersion  = 1
	// mostEnvironments keeps a sample small. The nodes of any more are counted under no name.
	mostEnvironments = 256
)

// tier is the timeline at one step. Its keys are a ring, so nothing has to be deleted.
type tier struct{ step, span time.Duration }

func tiers() []tier {
	return []tier{{time.Minute, 3 * time.Hour}, {15 * time.Minute, 48 * time.Hour}, {time.Hour, 7 * 24 * time.Hour}}
}

func (t tier) prefix() string { return fmt.Sprintf("%s%d/", timelinePrefix, int(t.step.Seconds())) }

func (t tier) key(at time.Time) string {
	return fmt.Sprint(t.prefix(), at.Unix()/int64(t.step.Seconds())%int64(t.span/t.step+1))
}

// sample is one step of a tier.
type sample struct {
	Version      int              `json:"version"`
	At           time.Time        `json:"at"`
	Environments map[string]tally `json:"environments"`
}

type tally struct {
	Counts   map[insight.Standing]int `json:"counts"`
	Repairs  int                      `json:"repairs,omitempty"`
	Failures int                      `json:"failures,omitempty"`
}

func newSample(at time.Time) sample {
	return sample{Version: sampleVersion, At: at.UTC(), Environments: map[string]tally{}}
}

// readSample gives a zero one for a key that is missing or damaged.
func readSample(entry fleet.Entry) (s sample) {
	if json.Unmarshal(entry.Value, &s) != nil || s.Environments == nil {
		return sample{Version: s.Version}
	}
	return s
}

func sampleOf(at time.Time, members []fleet.Member, all []posted) sample {
	s := newSample(at)
	for i, member := range members {
		environment, p := deploy.EnvironmentOf(member.Labels), &all[i]
		if _, listed := s.Environments[environment]; !listed && len(s.Environments) >= mostEnvironments {
			environment = ""
		}
		t := s.Environments[environment]
		if t.Counts == nil {
			t.Counts = map[insight.Standing]int{}
		}
		t.Counts[worse(p.minute.worst, p.standing())]++
		t.Repairs, t.Failures = t.Repairs+p.minute.repairs, t.Failures+p.minute.failures
		s.Environments[environment] = t
	}
	return s
}

// absorb takes in another minute of the same step.
func (s sample) absorb(other sample) {
	for environment, t := range other.Environments {
		if _, listed := s.Environments[environment]; listed || len(s.Environments) <= mostEnvironments {
			s.Environments[environment] = s.Environments[environment].with(t)
		}
	}
}

// with keeps, for each standing, the most nodes that were at least that bad in either.
func (t tally) with(other tally) tally {
	both := tally{Counts: map[insight.Standing]int{}, Repairs: t.Repairs + other.Repairs, Failures: t.Failures + other.Failures}
	var mine, theirs, counted int
	for _, standing := range insight.Standings() {
		mine, theirs = mine+t.Counts[standing], theirs+other.Counts[standing]
		if most := max(mine, theirs); most > counted {
			both.Counts[standing], counted = most-counted, most
		}
	}
	return both
}

func (s sample) seenBy(viewer insight.Viewer) insight.Sample {
	seen := insight.Sample{At: s.At, Counts: map[insight.Standing]int{}}
	for environment, t := range s.Environments {
		if !viewer.Sees(environment) {
			continue
		}
		seen.Repairs, seen.Failures = seen.Repairs+t.Repairs, seen.Failures+t.Failures
		for standing, count := range t.Counts {
			seen.Counts[standing] += count
		}
	}
	return seen
}
