package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tend/internal/model/report"
	"tend/resource"
)

const (
	defaultLimit = 100
	// MostEvents is the highest Query.Limit.
	MostEvents = 10000
)

// Check says what is wrong with a query, which would otherwise just match nothing.
func (q Query) Check() error {
	outcomes := []report.Outcome{"", report.Repaired, report.Drifted, report.Failed, report.Undone, report.Kept, report.Pending, report.Unknown}
	switch {
	case !slices.Contains([]Type{"", Resource, Reload, Decision, Daemon}, q.Type):
		return fmt.Errorf("no event has the type %q; the types are resource, reload, decision and daemon", q.Type)
	case !slices.Contains(outcomes, q.Outcome):
		return fmt.Errorf("no event has the outcome %q; the outcomes are repaired, drifted, failed, undone, kept, pending and unknown", q.Outcome)
	case q.Limit < 0 || q.Limit > MostEvents:
		return fmt.Errorf("the limit must be from 1 to %d", MostEvents)
	case !q.Until.IsZero() && q.Until.Before(q.Since):
		return fmt.Errorf("the time span ends at %s, before it begins", q.Until.Format(timeLayout))
	}
	return nil
}

const timeLayout = "2006-01-02 15:04:05"

// filter is a query, readied for an index.
type filter struct {
	Query
	// low and high are the lowest and the highest seq, and earliest and latest the same for seconds.
	low, high        uint64
	earliest, latest uint32
	traits, mask     uint64
}

func newFilter(q Query, newest uint64) filter {
	f := filter{Query: q, high: newest, earliest: secondOf(q.Since), latest: math.MaxUint32}
	f.Limit = min(cmp.Or(max(q.Limit, 0), defaultLimit), MostEvents)
	f.traits, f.mask = (&gist{Type: q.Type, Resource: resource.ID{Kind: q.Kind, Name: q.Name}, Outcome: q.Outcome}).traits()
	if q.After != nil {
		f.low = min(*q.After, math.MaxUint64-1) + 1
	}
	if q.Before != 0 {
		f.high = min(f.high, q.Before-1)
	}
	if !q.Until.IsZero() {
		f.latest = secondOf(q.Until)
	}
	return f
}

// mayMatch is never false for an event that matches.
func (f *filter) mayMatch(e entry, seq uint64) bool {
	return e.traits()&f.mask == f.traits && seq >= f.low && seq <= f.high && e.second() >= f.earliest && e.second() <= f.latest
}

func (f *filter) matches(e *Event) bool {
	return allows(f.Type, e.Type) && allows(f.Kind, e.Resource.Kind) && allows(f.Name, e.Resource.Name) && allows(f.Outcome, e.Outcome) &&
		!e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
}

func allows[T ~string](wanted, actual T) bool { return wanted == "" || wanted == actual }
