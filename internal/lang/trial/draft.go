package trial

import (
	"slices"

	"tend/internal/lang/check"
	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
	"tend/internal/model/value"
)

// CaseAt gives the last test that starts before an offset in a file that may be half written.
func CaseAt(path string, data []byte, offset int) Case {
	parser := syntax.Parser{Tests: true}
	file, _ := parser.Sketch(path, data) // Cases reports the errors.
	for _, stmt := range slices.Backward(file.Body.Stmts) {
		if test, ok := stmt.(*syntax.Test); ok && int(test.Span.Start) <= offset {
			c, _ := newCase(test, DefaultProgram(path))
			return c
		}
	}
	return Case{Program: DefaultProgram(path)}
}

// Rejects reports whether the test expects errors.
func (c *Case) Rejects() bool { return c.rejects != nil }

// Together makes blocks of these tests, so that one pass checks them all, and drops the file's others.
func Together(file *syntax.File, cases []Case) *check.Test {
	var stmts []syntax.Stmt
	for _, stmt := range file.Body.Stmts {
		switch test, ok := stmt.(*syntax.Test); {
		case !ok:
			stmts = append(stmts, stmt)
		case slices.ContainsFunc(cases, func(c Case) bool { return c.Span.Start == test.Name.Span.Start }):
			nowhere := syntax.At{Span: diag.Span{File: file.Source, Start: test.Span.Start, End: test.Span.Start}}
			stmts = append(stmts, &syntax.If{At: test.At, Cond: &syntax.Literal{At: nowhere, Value: value.Bool(true)}, Then: test.Body})
		}
	}
	file.Body.Stmts = stmts
	return &check.Test{Body: file.Body, Givens: givenTypes()}
}
