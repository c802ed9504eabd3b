package syntax

import "tend/internal/model/diag"

// Token is a word of a source, for tools that need more than the tree.
type Token struct {
	Start, End int32
	// Text keeps a string's quotes. A string with interpolations is several tokens, around their expressions.
	Text string
	// Opens is set for an opening bracket, and for a part of a string that ends in ${.
	// Closes is set for a closing bracket, and for a part of a string that starts with }.
	Opens, Closes bool
	IsString      bool
	// Separated is set if a line end before it ends a statement or field.
	Separated bool
}

// Tokens lists the tokens of a source that has parsed without errors.
func Tokens(source *diag.File) []Token {
	var tokens []Token
	separated := false
	for s := newScanner(source); !s.done(); {
		next, _ := s.Next() // The scanner collects its errors.
		if next.EOF() || next.Type == newlineToken {
			separated = true
			continue
		}
		tokens = append(tokens, Token{
			Start: int32(next.Pos.Offset), End: int32(next.Pos.Offset + len(next.Value)), Text: next.Value,
			Opens:     bracket(&next) > 0 || next.Type == headToken || next.Type == middleToken,
			Closes:    bracket(&next) < 0 || next.Type == middleToken || next.Type == tailToken,
			IsString:  next.Type == stringToken || next.Type == headToken || next.Type == middleToken || next.Type == tailToken,
			Separated: separated,
		})
		separated = false
	}
	return tokens
}
