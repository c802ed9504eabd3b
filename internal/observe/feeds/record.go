package feeds

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"tend/internal/model/report"
	"tend/internal/observe/history"
)

// record is an event as receivers get it.
type record struct {
	Version int `json:"version"`
	// ID is the same in every feed and every attempt.
	ID string `json:"id"`
	history.Event
	// Omitted is "diffs" or "details" if those are left out.
	Omitted string `json:"omitted,omitempty"`
}

func newRecord(event history.Event) record {
	// The time tells this event from one with the same seq on a rebuilt node.
	return record{Version: report.Version, ID: digest(fmt.Sprintf("%q %d %d", event.Node, event.Seq, event.Time.UnixNano())), Event: event}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// withoutDiffs keeps only the names of the fields that changed, since a value may be a line of a file.
func (r record) withoutDiffs() record {
	if len(r.Changes) > 0 {
		r.Changes, r.Omitted = slices.Clone(r.Changes), "diffs"
		for i, change := range r.Changes {
			r.Changes[i] = report.Change{Field: change.Field}
		}
	}
	return r
}

// standIn has none of a program's text, and says where to find the event in the history.
func (r record) standIn() record {
	r.Event = history.Event{Seq: r.Seq, Time: r.Time, Node: r.Node, Type: r.Type, Outcome: r.Outcome, Hash: r.Hash}
	r.Omitted = "details"
	return r
}

// encode gives one line, with no line end.
func encode[T any](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(document)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
