// Package trial runs the tests that are written in the language.
//
// A test is compiled as one more module of its program, which sees that
// program's names. Its asserts wait for the graph, as for any other input.
package trial

import (
	"path/filepath"
	"slices"
	"strings"

	"tend/internal/host/sourcefiles"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// The givens that are needed before a test is compiled, and so are plain strings.
const (
	programGiven = "program"
	policyGiven  = "policy"
	rejectsGiven = "rejects"
)

// Case is one test, as far as its syntax tells.
type Case struct {
	Name string
	Span diag.Span
	// Program is as the test names it, or else an absolute path, or "" if there is none.
	Program string
	// NamesProgram is set if the test names it.
	NamesProgram bool
	// Policy is a file or folder, as the test names it, or "".
	Policy string
	// rejects is nil unless the program is to be rejected.
	rejects *syntax.Literal
	// alone is set if only the test's own declarations count, and not the program's.
	alone bool
}

// Cases lists the tests in the file at an absolute path.
func Cases(path, name string, data []byte) ([]Case, diag.List) {
	parser := syntax.Parser{Tests: true}
	file, errs := parser.Parse(name, data)
	var cases []Case
	seen := map[string]bool{}
	for _, stmt := range file.Body.Stmts {
		switch stmt := stmt.(type) {
		case *syntax.Import, *syntax.Plugin, *syntax.Let, *syntax.Func, *syntax.TypeDef, *syntax.Component:
		case *syntax.Test:
			c, faults := newCase(stmt, DefaultProgram(path))
			if seen[c.Name] {
				faults = append(faults, diag.Errorf(c.Span, "there are two tests named %q", c.Name))
			}
			seen[c.Name], cases, errs = true, append(cases, c), append(errs, faults...)
		default:
			errs = append(errs, diag.Diagnostic{Span: stmt.Where(), Message: "this belongs inside a test", Hint: `write test "name" { … }`})
		}
	}
	return cases, errs.Sorted()
}

// DefaultProgram gives web.tend for web_test.tend, or else the nearest main.tend, or else "".
func DefaultProgram(test string) string {
	if sibling := strings.TrimSuffix(test, sourcefiles.TestSuffix) + sourcefiles.Extension; sourcefiles.Exists(sibling) {
		return sibling
	}
	return sourcefiles.Nearest(filepath.Dir(test), sourcefiles.Entry)
}

func newCase(test *syntax.Test, program string) (c Case, errs diag.List) {
	c = Case{Name: test.Name.Value.Str(), Span: test.Name.Span, Program: program}
	givens := map[string]*syntax.Given{}
	for _, stmt := range test.Body.Stmts {
		if given, ok := stmt.(*syntax.Given); ok && givens[given.Name.Name] == nil {
			givens[given.Name.Name] = given
		}
	}
	literal := func(name string) *syntax.Literal {
		if givens[name] == nil {
			return nil
		}
		text, ok := givens[name].Value.(*syntax.Literal)
		if !ok || text.Value.Kind() != value.StrKind || text.Value.Str() == "" {
			errs = append(errs, diag.Errorf(givens[name].Span, "%s takes a plain string that is not empty", name))
		}
		return text
	}
	named := literal(programGiven)
	if c.rejects = literal(rejectsGiven); named != nil {
		c.Program, c.NamesProgram = named.Value.Str(), true
	}
	if policy := literal(policyGiven); policy != nil {
		c.Policy = policy.Value.Str()
	}
	if holds := givens["holds"]; holds != nil && c.rejects != nil {
		errs = append(errs, diag.Errorf(holds.Span, "a program that is rejected has no holds"))
	}
	syntax.Inspect(test.Body, func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.Resource:
			c.alone = named == nil
		case *syntax.Assert:
			if c.rejects != nil {
				errs = append(errs, diag.Errorf(node.Span, "a program that is rejected has no graph to assert on"))
			}
		case *syntax.Given:
			if givens[node.Name.Name] != node {
				errs = append(errs, diag.Errorf(node.Span, "%s is given once, directly in the test", node.Name.Name))
			}
		}
	})
	return c, errs
}

// isolate leaves in a file only one of its tests, as a block that always runs, and gives that block.
func (c *Case) isolate(file *syntax.File) (body *syntax.Block) {
	file.Body.Stmts = slices.DeleteFunc(file.Body.Stmts, func(stmt syntax.Stmt) bool {
		test, isTest := stmt.(*syntax.Test)
		if isTest && test.Name.Value.Str() == c.Name {
			body = test.Body
		}
		return isTest
	})
	if body != nil {
		always := &syntax.Literal{At: body.At, Value: value.Bool(true)}
		file.Body.Stmts = append(file.Body.Stmts, &syntax.If{At: body.At, Cond: always, Then: body})
	}
	return body
}
