package lang

import (
	"cmp"
	"context"
	"path/filepath"

	"tend/internal/decl"
	"tend/internal/desired"
	"tend/internal/diag"
	"tend/internal/sourcefiles"
	"tend/lang/internal/modules"
	"tend/lang/internal/resolve"
	"tend/lang/internal/trial"
)

// Test is one test that is written in the language.
type Test struct {
	Name string
	Span diag.Span

	runtime *Runtime
	path    string
	test    trial.Case
}

// Peers is what a test gives of the other nodes.
type Peers = trial.Peers

// Tests lists the tests in a file, or what is wrong with it.
func (r *Runtime) Tests(ctx context.Context, path string) ([]Test, diag.List) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, failure(err)
	}
	name, data, err := patientSources(ctx).Read(path)
	if err != nil {
		return nil, failure(err)
	}
	cases, errs := trial.Cases(path, name, data)
	if len(errs) > 0 {
		return nil, errs
	}
	tests := make([]Test, len(cases))
	for i, c := range cases {
		tests[i] = Test{c.Name, c.Span, r, path, c}
	}
	return tests, nil
}

// Run lists why the test fails. It reads nothing of the host but the program's
// own files. build makes the graph of the declarations.
func (t Test) Run(ctx context.Context, build func([]decl.Change, Peers) (*desired.Graph, []decl.Trouble)) diag.List {
	s := patientSources(ctx)
	own := s.locate(t.path)
	entry := cmp.Or(t.test.Program, own)
	if !filepath.IsAbs(entry) {
		entry = filepath.Join(filepath.Dir(own), entry)
	}
	entry = s.locate(entry)
	// What is under test may be one file of a program, which has the lock file.
	s.store = modules.Open(filepath.Dir(cmp.Or(sourcefiles.Nearest(filepath.Dir(entry), modules.LockName), entry)))
	sources, errs := resolve.Read(s, entry, own)
	r := t.runtime
	return t.test.Run(ctx, trial.Setup{Kinds: r.kinds, Builtins: r.builtins, Limits: r.limits, Build: build}, sources, errs)
}
