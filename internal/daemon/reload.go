package daemon

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"tend/internal/base/shortage"
	"tend/internal/daemon/program"
	"tend/internal/engine"
	"tend/internal/lang"
	"tend/internal/model/desired"
	"tend/internal/model/diag"
	"tend/internal/observe/history"
	"tend/internal/observe/logging"
)

const (
	// rejectedRetry paces new attempts at a rejected edit whose inputs keep changing.
	rejectedRetry = 250 * time.Millisecond
	// shortageRetry paces those at one that could not be read, since the cure sends no event.
	shortageRetry = time.Second
)

// reload compiles and evaluates the source beside the running program, and swaps it in only if all is well.
func (d *daemon) reload(ctx context.Context) {
	began, forced := time.Now(), d.sources.Begin()
	running := d.Running()
	compiled, faults := d.runtime.Compile(d.Source)
	if compiled.Busy() || d.sources.Busy() {
		d.sources.Retry(program.BusyInterval)
		return
	}
	if faults = append(faults, emptied(compiled, running.Compiled)...); len(faults) > 0 {
		d.sources.Follow(slices.Concat(compiled.Files(), running.Compiled.Files()), began)
		d.reject(nil, faults.Sorted(), forced)
		return
	}
	d.sources.Follow(compiled.Files(), began)

	var refused atomic.Bool
	setting := d.Setting(d.policies.Warden(d.StateDir))
	setting.Wake = func() {
		if refused.Load() {
			d.sources.Retry(rejectedRetry)
		} else {
			d.InputChanged()
		}
	}
	candidate, delta := program.Evaluate(ctx, compiled, setting)
	switch faults = candidate.Rejections(ctx, running); {
	case ctx.Err() != nil:
		candidate.Close()
	case len(faults) > 0:
		refused.Store(true)
		d.reject(candidate, faults, forced)
	default:
		d.Log.Info("program reloaded", "changed", len(delta.Put), "removed", len(delta.Removed), "took", time.Since(began).Round(100*time.Microsecond))
		d.recordReload(compiled, running.Compiled, delta, forced)
		d.Adopt(candidate, engine.Update{Delta: delta})
		d.loaded()
	}
}

// recordReload passes over a save that changed nothing.
func (d *daemon) recordReload(fresh, running *lang.Program, delta desired.Delta, forced bool) {
	if !forced && fresh.Digest() == running.Digest() && len(delta.Put)+len(delta.Removed) == 0 && d.diagnostics == nil {
		return
	}
	event := history.Event{Type: history.Reload, Action: "reloaded", Subject: d.Path}
	if event.Reason = fmt.Sprintf("%d changed, %d removed", len(delta.Put), len(delta.Removed)); d.Path != "" {
		event.Revision = fresh.Digest()
	}
	d.history.Record(event)
}

// emptied refuses a source that has lost all its text, which is what a failed save leaves.
func emptied(fresh, running *lang.Program) diag.List {
	var faults diag.List
	for _, path := range fresh.EmptyFiles() {
		if slices.Contains(running.Files(), path) && !slices.Contains(running.EmptyFiles(), path) {
			faults = append(faults, diag.Diagnostic{
				Span:    diag.Span{File: &diag.File{Name: path}},
				Message: "the file is empty, as after a save that failed",
				Hint:    "if it is meant to declare nothing, leave a comment in it",
			})
		}
	}
	return faults
}

// mayPass reports whether an edit was rejected through a fault of the machine's.
func mayPass(faults diag.List) bool {
	return slices.ContainsFunc(faults, func(fault diag.Diagnostic) bool { return shortage.Explains(fault.Message) })
}

func (d *daemon) loaded() {
	d.rejected.Close()
	d.rejected, d.announce = nil, true
	d.history.RecordFirstLoad()
	d.reviewHolds()

	d.factsMu.Lock()
	defer d.factsMu.Unlock()
	d.facts.LoadedAt, d.diagnostics = time.Now(), nil
	d.facts.Generation++
}

func (d *daemon) reject(candidate *program.Program, faults diag.List, forced bool) {
	d.rejected.Close()
	if d.rejected = candidate; mayPass(faults) {
		d.sources.Retry(shortageRetry)
	}

	d.factsMu.Lock()
	defer d.factsMu.Unlock()
	if forced || faults.Error() != d.diagnostics.Error() {
		d.Log.Error("edit rejected; the last good program stays enforced", logging.BlockKey, faults.Render(d.Style))
		d.history.Record(history.Event{Type: history.Reload, Action: "rejected", Subject: d.Path, Error: faults.Error()})
	}
	d.diagnostics = faults
}
