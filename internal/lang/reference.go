package lang

import (
	"context"
	"slices"

	"tend/internal/lang/check"
	"tend/internal/lang/reference"
	"tend/internal/lang/rules"
	"tend/internal/lang/trial"
	"tend/internal/model/diag"
	"tend/internal/model/manual"
)

// DescribeBuiltins describes every built-in module and function.
func (r *Runtime) DescribeBuiltins() manual.Topics {
	return reference.Builtins(append(slices.Clip(r.builtins), trial.Module(), rules.Module()))
}

// Describe describes the plugged kinds, components, functions and types of the program in a file or folder.
func (r *Runtime) Describe(ctx context.Context, path string) (manual.Topics, diag.List) {
	s := patientSources(ctx)
	if name, source, err := s.Read(path); err == nil && IsPolicy(source) {
		policy, errs := CompilePolicy(r.kinds, name, source)
		if len(errs) > 0 {
			return nil, errs
		}
		return reference.Program(policy.Resolved, policy.TypeOf), nil
	}
	resolved, errs := s.load(path)
	if len(errs) > 0 {
		return nil, errs
	}
	kinds, _, errs := r.plug(s, resolved)
	if len(errs) > 0 {
		return nil, errs
	}
	typeOf, errs := check.Types(resolved, kinds, r.builtins)
	if len(errs) > 0 {
		return nil, errs.Sorted()
	}
	return append(manual.Plugged(kinds), reference.Program(resolved, typeOf)...), nil
}
