package history

import (
	"maps"
	"slices"
	"strings"
	"time"

	"tend/engine/resource"
	"tend/internal/report"
)

const (
	// An event's changes and texts are cut to roomUsual bytes, and to roomThrifty while the allowance is spent.
	roomUsual   = 64 << 10
	roomThrifty = 1 << 10
	// overhead is about what an event, or one of its changes, takes besides its texts.
	eventOverhead  = 400
	changeOverhead = 40
	// foldWindow is how often a resource may repeat an outcome while the allowance is spent.
	foldWindow = time.Hour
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

// thrift keeps a storm from pushing old evidence out. Its allowance is a sixteenth of the store,
// and grows back at the rate that would fill the store in the time for which events are kept.
type thrift struct {
	spent float64
	at    time.Time
	// folds has the repeats of the window that ends at windowEnd. A fold without any has no Count.
	folds     map[foldKey]Event
	windowEnd time.Time
}

type foldKey struct {
	resource resource.ID
	outcome  report.Outcome
}

// admit gives the events to store now, in place of events.
func (t *thrift) admit(events []Event, r Retention, now time.Time) []Event {
	allowance := float64(r.Size) / 16
	if !t.at.IsZero() {
		t.spent = max(t.spent-float64(r.Size)*now.Sub(t.at).Seconds()/r.Age.Seconds(), 0)
	}
	var admitted []Event
	if t.at = now; !now.Before(t.windowEnd) {
		admitted = t.release()
	}
	for _, event := range events {
		if event.Type == Resource && t.spent > allowance {
			if event.abridge(roomThrifty); t.fold(event, now) {
				continue
			}
		} else if key := (foldKey{event.Resource, event.Outcome}); t.folds[key].Count > 0 {
			// The repeats must not be told after what followed them.
			admitted = append(admitted, t.folds[key])
			t.folds[key] = Event{}
		}
		t.spent = min(t.spent+float64(event.weight()), 2*allowance)
		admitted = append(admitted, event)
	}
	return admitted
}

// fold reports whether the event is a repeat. The latest stands for them all.
func (t *thrift) fold(event Event, now time.Time) bool {
	if t.folds == nil {
		t.folds, t.windowEnd = map[foldKey]Event{}, now.Add(foldWindow)
	}
	key := foldKey{event.Resource, event.Outcome}
	earlier, seen := t.folds[key]
	if t.folds[key] = (Event{}); seen {
		event.Count = earlier.Count + 1
		t.folds[key] = event
	}
	return seen
}

// release ends the window, and gives its folds.
func (t *thrift) release() []Event {
	folded := slices.DeleteFunc(slices.Collect(maps.Values(t.folds)), func(e Event) bool { return e.Count == 0 })
	slices.SortFunc(folded, func(a, b Event) int { return a.Time.Compare(b.Time) })
	t.folds = nil
	return folded
}
