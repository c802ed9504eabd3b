package lang

import (
	"context"

	"tend/internal/lang/builtin"
	"tend/internal/lang/eval"
	"tend/internal/lang/rules"
	"tend/internal/lang/vet"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
)

// A compiled policy, what it sees, and what it finds.
type (
	Policy        = rules.Policy
	PolicyWorld   = rules.World
	PolicyChange  = rules.Change
	PolicyImport  = rules.Import
	PolicyOutcome = rules.Outcome
	Finding       = rules.Finding
)

// The sorts of assert in a policy.
const (
	EachResource      = rules.Each
	ResourcesTogether = rules.Together
	AllAsserts        = rules.All
)

// IsPolicy tells the source of a policy from that of a program.
func IsPolicy(source []byte) bool { return rules.Is(source) }

// CompilePolicy checks a policy. name is for positions.
func CompilePolicy(kinds *schema.Set, name string, source []byte) (*Policy, diag.List) {
	kinds, errs := withNamedKinds(kinds, name, source)
	if len(errs) > 0 {
		return nil, errs
	}
	policy, errs := rules.Compile(kinds, name, source)
	if len(errs) > 0 {
		return nil, errs
	}
	// It reads no file, so there is nothing to interrupt.
	if errs = vet.Program(context.Background(), policy.Code(), &builtin.Host{}, eval.DefaultLimits()); len(errs) > 0 {
		return nil, errs
	}
	return policy, nil
}

// Modules lists the modules from git that the program imports.
func (p *Program) Modules() []Module {
	var used []Module
	for _, pin := range p.sources.store.Used() {
		used = append(used, moduleOf(pin))
	}
	return used
}
