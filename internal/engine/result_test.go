package engine

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"tend/internal/model/report"
	"tend/internal/model/value"
)

func TestAResultIsRecalledAsItWas(t *testing.T) {
	for _, r := range []result{
		{},
		{outcome: report.Repaired, changes: []report.Change{{}, {Field: "content", To: "\x00\xff", Diff: strings.Repeat("+é\n", 9000)}}},
		{outcome: report.Repaired, refreshed: true},
		{outcome: report.Failed, failure: "no", changes: []report.Change{{Field: "mode", From: "0600", To: "0644"}}},
		{outcome: report.Kept, outputs: value.Str("out")},
		{outcome: report.Kept, outputs: value.Null().Conceal()},
	} {
		if got := r.remember().recall(); !reflect.DeepEqual(got, r) {
			t.Errorf("got %+v, want %+v", got, r)
		}
	}
}

func allocatedBytes() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.TotalAlloc)
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAConvergedResourceKeepsLittle(t *testing.T) {
	const count, mostBytes, mostAllocated = 5000, 680, 4800
	r := newRig(t)
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(i)
		r.world.cells[names[i]] = "old"
	}
	r.world.history = make([]string, 0, count)
	delta := r.cells(value.Str("x"), names...)
	for _, put := range delta.Put {
		put.Value.Spec.Common.OnRemove = "keep"
	}
	for _, name := range names[1:] {
		delta.Linked = append(delta.Linked, link(names[0], name, false))
	}
	before, allocated := liveBytes(), allocatedBytes()
	if got := r.converge(delta).Summary.Repaired; got != count {
		t.Fatalf("%d were repaired", got)
	}
	if each := (liveBytes() - before) / count; each > mostBytes {
		t.Errorf("the engine keeps %d bytes for each resource, and should keep at most %d", each, mostBytes)
	}
	if each := (allocatedBytes() - allocated) / count; each > mostAllocated {
		t.Errorf("a repair allocates %d bytes, and should at most %d", each, mostAllocated)
	}
	runtime.KeepAlive(delta)
}
