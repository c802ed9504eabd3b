package history

import (
	"maps"
	"slices"
	"strings"
	"time"

	"tend/internal/model/report"
	"tend/resource"
)

const (
	// An event's changes and texts are cut to roomUsual bytes, and to roomThrifty while the allowance is spent.
	roomUsual   = 64 << 10
	roomThrifty = 2 << 10
	// These are about what an event, or one of its changes, takes besides its texts.
	eventOverhead  = 400
	changeOverhead = 40
	// While the allowance is spent, a resource has this many events of an outcome in each window, and one for the rest.
	unfolded, foldWindow = 3, time.Hour
)

func (e *Event) weight() int {
	weight := eventOverhead + len(e.Resource.Name) + len(e.Error) + len(e.Subject) + len(e.Reason)
	for _, change := range e.Changes {
		weight += changeOverhead + len(change.Field) + len(change.From) + len(change.To) + len(change.Diff)
	}
	return weight
}

// abridge cuts an event down to about room bytes. It leaves the memory of the original alone, and lets go of it.
func (e *Event) abridge(room int) {
	if e.weight() <= room {
		return
	}
	cut := func(text string, most int) string {
		if most = max(most, 0); len(text) > most {
			if end := strings.LastIndexByte(text[:most], '\n'); end >= 0 {
				most = end + 1
			}
			text, e.Abridged = strings.Clone(strings.ToValidUTF8(text[:most], "")), true
		}
		room -= len(text)
		return text
	}
	longest := max(room/8, 256)
	e.Error, e.Subject, e.Reason = cut(e.Error, 2*longest), cut(e.Subject, longest), cut(e.Reason, longest)
	var changes []report.Change
	for _, change := range e.Changes {
		if room -= changeOverhead; room <= 0 && len(changes) > 0 {
			e.Abridged = true
			break
		}
		changes = append(changes, report.Change{Field: cut(change.Field, longest), From: cut(change.From, longest), To: cut(change.To, longest)})
	}
	for i := range changes {
		changes[i].Diff = cut(e.Changes[i].Diff, room)
	}
	e.Changes = changes
}

// thrift keeps a storm from pushing old evidence out. Its allowance is a sixteenth of the store, and
// grows back at the rate that would fill three quarters of it in the time for which events are kept.
type thrift struct {
	spent float64
	at    time.Time
	// folds is nil until the allowance is spent, and again after windowEnd.
	folds     map[resource.ID][]fold
	windowEnd time.Time
}

// fold is what a resource has had of one outcome in this window.
type fold struct {
	outcome report.Outcome
	seen    int
	// latest stands for those that have not been stored. It has no Count if there are none.
	latest Event
}

// admit gives the events to store now, in place of events.
func (t *thrift) admit(events []*Event, r Retention, now time.Time) (admitted []*Event) {
	allowance := float64(r.Size) / 16
	t.spent = max(t.spent-0.75*float64(r.Size)*now.Sub(t.at).Seconds()/r.Age.Seconds(), 0)
	if t.at = now; t.folds != nil && !now.Before(t.windowEnd) {
		admitted, t.folds = unfold(slices.Concat(slices.Collect(maps.Values(t.folds))...)), nil
	}
	admitted = slices.Grow(admitted, len(events))
	for _, event := range events {
		if event.Type == Resource && t.spent > allowance {
			if event.abridge(roomThrifty); t.fold(*event, now) {
				continue
			}
		}
		// Repeats must not be told after what followed them.
		admitted = append(append(admitted, unfold(t.folds[event.Resource])...), event)
		t.spent = min(t.spent+float64(event.weight()), 2*allowance)
	}
	return admitted
}

// fold reports whether the event is one repeat too many.
func (t *thrift) fold(event Event, now time.Time) bool {
	if t.folds == nil {
		t.folds, t.windowEnd = map[resource.ID][]fold{}, now.Add(foldWindow)
	}
	folds := t.folds[event.Resource]
	i := slices.IndexFunc(folds, func(f fold) bool { return f.outcome == event.Outcome })
	if i < 0 {
		i, folds = len(folds), append(folds, fold{outcome: event.Outcome})
		t.folds[event.Resource] = folds
	}
	f := &folds[i]
	if f.seen++; f.seen > unfolded {
		event.Count = f.latest.Count + 1
		f.latest = event
	}
	return f.seen > unfolded
}

// unfold takes the events out of folds.
func unfold(folds []fold) (events []*Event) {
	for i := range folds {
		if f := &folds[i]; f.latest.Count > 0 {
			events, f.latest = append(events, new(f.latest)), Event{}
		}
	}
	slices.SortFunc(events, func(a, b *Event) int { return a.Time.Compare(b.Time) })
	return events
}
