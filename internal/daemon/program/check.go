package program

import (
	"context"

	"tend/internal/catalog"
	"tend/internal/catalog/collect"
	"tend/internal/lang"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
)

// Check finds every fault that needs no live input. They come as a diag.List.
func Check(ctx context.Context, config lang.Config, path string) error {
	config.ReadOnly = true
	compiled, err := Compile(ctx, lang.New(config), path)
	if err != nil {
		return err
	}
	faults := StaticFaults(ctx, compiled)
	if len(faults) == 0 {
		// Vetting comes second, since evaluation explains a fault better where it reaches one.
		faults = compiled.Vet(ctx)
	}
	if len(faults) > 0 {
		return faults
	}
	return ctx.Err()
}

// CheckForFleet is Check for a program that any node may get. If confine is set, no file outside that folder is read.
func CheckForFleet(ctx context.Context, kinds *schema.Set, path, confine string) error {
	return Check(ctx, lang.Config{Kinds: kinds, Anonymous: true, Confine: confine}, path)
}

// StaticFaults lists what is wrong with a program's graph, as far as that needs no live input.
func StaticFaults(ctx context.Context, compiled *lang.Program) diag.List {
	kinds := compiled.Kinds()
	p := &Program{
		Compiled: compiled, Catalog: catalog.New(kinds, nil), Evaluation: compiled.Evaluate(nil, func() {}),
		collectors: collect.New(collect.Config{Kinds: kinds}),
	}
	p.Advance(ctx)
	p.Close()
	return p.faults(anyTrouble)
}
