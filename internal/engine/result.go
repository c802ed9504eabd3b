package engine

import (
	"encoding/binary"

	"tend/internal/model/desired"
	"tend/internal/model/report"
	"tend/internal/model/value"
	"tend/resource"
)

// result is what a run found. Its outcome is empty before the first.
type result struct {
	spec      *desired.Spec
	outcome   report.Outcome
	changes   []report.Change
	failure   string
	refreshed bool
	outputs   value.Value
}

func (r result) report(id resource.ID) Report {
	if r.outcome == report.Unknown {
		// To a reader, that is as good as a change which is only planned.
		return Report{ID: id, Spec: r.spec, Outcome: report.Pending, Outputs: r.outputs}
	}
	return Report{ID: id, Spec: r.spec, Outcome: r.outcome, Outputs: r.outputs}
}

// lastResult is a result in the little room that is worth keeping until the next run.
type lastResult struct {
	spec    *desired.Spec
	outcome report.Outcome
	changes packedChanges
	// rest is nil for a result with nothing more, which is nearly every one.
	rest *result
}

func (r result) remember() lastResult {
	last := lastResult{spec: r.spec, outcome: r.outcome, changes: pack(r.changes)}
	if r.failure != "" || r.refreshed || !r.outputs.IsNull() || r.outputs.IsSecret() {
		last.rest = &result{failure: r.failure, refreshed: r.refreshed, outputs: r.outputs}
	}
	return last
}

func (l lastResult) recall() (r result) {
	if l.rest != nil {
		r = *l.rest
	}
	r.spec, r.outcome, r.changes = l.spec, l.outcome, l.changes.unpack()
	return r
}

// packedChanges has the count of some changes, and then each of their texts after its length.
// After a first converge every resource has some, and would keep half a dozen objects alive for them.
type packedChanges string

func textsOf(change *report.Change) [4]*string {
	return [...]*string{&change.Field, &change.From, &change.To, &change.Diff}
}

func pack(changes []report.Change) packedChanges {
	if len(changes) == 0 {
		return ""
	}
	packed := binary.AppendUvarint(make([]byte, 0, 512), uint64(len(changes)))
	for i := range changes {
		for _, text := range textsOf(&changes[i]) {
			packed = append(binary.AppendUvarint(packed, uint64(len(*text))), *text...)
		}
	}
	return packedChanges(packed)
}

func (p packedChanges) unpack() []report.Change {
	if p == "" {
		return nil
	}
	number := func() uint64 {
		n, size := binary.Uvarint([]byte(p[:min(len(p), binary.MaxVarintLen64)]))
		p = p[size:]
		return n
	}
	changes := make([]report.Change, number())
	for i := range changes {
		for _, text := range textsOf(&changes[i]) {
			length := number()
			*text, p = string(p[:length]), p[length:]
		}
	}
	return changes
}

// beginOtherwise is false if either has no changes. Only the first counts, since a run that met resistance makes the same ones again.
func (p packedChanges) beginOtherwise(changes []report.Change) bool {
	return p != "" && len(changes) > 0 && p.unpack()[0] != changes[0]
}
