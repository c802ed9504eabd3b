package daemon

import (
	"context"

	"tend/internal/lang"
	"tend/internal/model/diag"
)

// StaticFaults lists what is wrong with a program's graph, as far as that needs no live input.
func StaticFaults(ctx context.Context, compiled *lang.Program) diag.List {
	return evaluateStatic(ctx, compiled.Kinds(), compiled).faults(anyTrouble)
}
