package lang

import (
	"cmp"
	"context"
	"path/filepath"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/modules"
	"tend/internal/lang/resolve"
	"tend/internal/lang/rules"
	"tend/internal/lang/trial"
	"tend/internal/model/decl"
	"tend/internal/model/diag"
	"tend/internal/model/schema"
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

// Built is what a test's declarations come to.
type Built = trial.Built

// Run lists why the test fails. It reads nothing of the host but the program's
// own files. build makes the graph of the declarations.
func (t Test) Run(ctx context.Context, build func(*schema.Set, []decl.Change, Peers) Built) diag.List {
	s := patientSources(ctx)
	entry, own, policy := s.subjectOf(t.path, t.test)
	s.openNearestStore(entry)
	sources, errs := resolve.Read(s, entry, own)
	r := t.runtime
	kinds, _, faults := r.plug(s, sources)
	errs = append(errs, faults...)
	setup := trial.Setup{Kinds: kinds, Builtins: r.builtins, Limits: r.limits, Build: build, Modules: s.imports()}
	if policy != "" && len(errs) == 0 {
		setup.Policies, errs = s.policies(r.kinds, policy)
	}
	return t.test.Run(ctx, setup, sources, errs)
}

// subjectOf locates a test's program and its own file, and gives the absolute path of its policies, or "".
func (s *sources) subjectOf(path string, test trial.Case) (entry, own, policy string) {
	own = s.locate(path)
	beside := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(own), path)
	}
	program, policy := test.Program, test.Policy
	if namesake := trial.DefaultProgram(path); s.isPolicy(namesake) {
		if policy = cmp.Or(policy, namesake); !test.NamesProgram {
			program = ""
		}
	}
	return s.locate(beside(cmp.Or(program, own))), own, beside(policy)
}

// openNearestStore is for an entry that may be one file of a program, which has the lock file.
func (s *sources) openNearestStore(entry string) {
	s.store = modules.Open(filepath.Dir(cmp.Or(sourcefiles.Nearest(filepath.Dir(entry), modules.LockName), entry)))
}

// policies compiles those in a file or folder.
func (s *sources) policies(kinds *schema.Set, path string) (all []trial.Policy, errs diag.List) {
	files, err := sourcefiles.Policies(path)
	if err != nil {
		return nil, failure(err)
	}
	for _, file := range files {
		name, source, err := s.Read(file)
		if err != nil {
			return nil, failure(err)
		}
		policy, faults := CompilePolicy(kinds, name, source)
		all, errs = append(all, trial.Policy{Name: sourcefiles.PolicyName(file), Policy: policy}), append(errs, faults...)
	}
	return all, errs
}

func (s *sources) isPolicy(path string) bool {
	_, source, _ := s.Read(path) // What cannot be read is reported as a program.
	return IsPolicy(source)
}

func (s *sources) imports() (all []rules.Import) {
	for _, pin := range s.store.Used() {
		all = append(all, rules.Import{URL: pin.URL, Ref: pin.Ref, Commit: pin.Commit})
	}
	return all
}
