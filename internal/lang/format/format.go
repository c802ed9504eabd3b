// Package format lays a source out in the canonical way.
//
// It changes nothing but white space. The author's line breaks stay, so the
// work is done on tokens; the tree only says what part each of them plays.
package format

import (
	"slices"

	"tend/internal/lang/syntax"
	"tend/internal/model/diag"
)

// Source gives a file in its canonical form, or its syntax errors.
func Source(name string, data []byte) ([]byte, diag.List) {
	parser := syntax.Parser{Tests: true}
	before, errs := parser.Parse(name, data)
	if len(errs) > 0 {
		return nil, errs
	}
	formatted := layOut(wordsOf(before))
	if after, errs := parser.Parse(name, formatted); len(errs) > 0 || !slices.Equal(meaning(before), meaning(after)) {
		start := diag.Span{File: before.Source}
		return nil, diag.List{diag.Errorf(start, "this file cannot be formatted without changing its meaning, or passing the limit on its size")}
	}
	return formatted, nil
}

// meaning lists what formatting must not change: the tokens, the extent of the statements and the strings' values.
func meaning(file *syntax.File) []string {
	var parts []string
	for _, token := range syntax.Tokens(file.Source) {
		if !token.IsString {
			parts = append(parts, token.Text)
		}
	}
	syntax.Inspect(file.Body, func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.Literal:
			parts = append(parts, node.Value.Str())
		case *syntax.Interpolation:
			parts = append(parts, node.Texts...)
		case *syntax.Block:
			parts = append(parts, make([]string, len(node.Stmts))...)
		}
	})
	return parts
}
