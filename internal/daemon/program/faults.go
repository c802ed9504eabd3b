package program

import (
	"context"

	"tend/internal/catalog"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// Troubles lists what is held, and why. It may be called from any goroutine.
func (p *Program) Troubles() []catalog.Trouble {
	p.mu.RLock()
	defer p.mu.RUnlock()
	troubles := p.Catalog.Troubles()
	for _, fault := range p.Evaluation.Faults() {
		troubles = append(troubles, catalog.Trouble{Cause: &value.Unknown{Reason: value.Invalid, Diagnostic: fault}, Certain: true})
	}
	return troubles
}

// Troubled reports whether Troubles would list any.
func (p *Program) Troubled() bool { return p.Catalog.Troubled() || p.Evaluation.Faults() != nil }

// faults lists the troubles that counts accepts. One that only waits for an input is never a fault.
func (p *Program) faults(counts func(catalog.Trouble) bool) diag.List {
	var faults diag.List
	for _, trouble := range p.Troubles() {
		if trouble.Cause.Reason != value.Pending && counts(trouble) {
			faults = append(faults, trouble.Cause.Diagnostic)
		}
	}
	return faults.Sorted()
}

func anyTrouble(catalog.Trouble) bool { return true }

// isError tells a fault of the program's own from an input that is missing or cannot be read.
func isError(t catalog.Trouble) bool {
	return t.Certain || t.Cause.Reason == value.Invalid && !t.Cause.External
}

// Errors lists the faults of the program's own, with those that live inputs cause.
func (p *Program) Errors() diag.List { return p.faults(isError) }

// Rejections lists why a newly evaluated program must not run: the faults that need no live input, and in
// an edit, every error that the running program lacks. At a start, errors that live inputs
// cause only hold, so that a restart never turns a hold into an outage.
func (p *Program) Rejections(ctx context.Context, running *Program) diag.List {
	if faults := p.Evaluation.Faults(); faults != nil {
		return faults
	}
	if len(p.faults(anyTrouble)) == 0 {
		return nil
	}
	known := map[string]bool{}
	if running != nil {
		for _, trouble := range running.Troubles() {
			known[trouble.Cause.Message] = true
		}
	}
	faults := p.faults(func(t catalog.Trouble) bool {
		return t.Certain || running != nil && isError(t) && !known[t.Cause.Message]
	})
	return append(faults, StaticFaults(ctx, p.Compiled)...).Sorted()
}
