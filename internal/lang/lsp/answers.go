package lsp

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"tend/internal/lang/assist"
	"tend/internal/lang/format"
)

// question is a request about a place in an open document.
type question struct {
	*server
	*document
	ctx context.Context
	at  int
}

func (s *server) answer(ctx context.Context, m *message) (json.RawMessage, *rpcError) {
	var ask func(question) json.RawMessage
	switch m.Method {
	case "textDocument/completion":
		ask = question.completion
	case "textDocument/hover":
		ask = question.hover
	case "textDocument/definition":
		ask = question.definition
	case "textDocument/signatureHelp":
		ask = question.signatureHelp
	case "textDocument/documentSymbol":
		ask = question.symbols
	case "textDocument/formatting":
		ask = question.formatting
	default:
		return nil, refusal(methodNotFound, "there is no method %s", m.Method)
	}
	params, err := decodeParams[documentParams](m.Params)
	if err != nil {
		return nil, err
	}
	d := s.open[params.TextDocument.URI]
	if d == nil {
		return nil, refusal(invalidParams, "%q is not open", params.TextDocument.URI)
	}
	return ask(question{s, d, ctx, d.offset(params.Position)}), nil
}

// view is of the program with this text in the document.
func (q question) view(content string) *assist.View {
	buffers := q.open.buffers()
	buffers.Set(q.path, content)
	return q.language.View(q.ctx, buffers, q.path, q.at)
}

func (q question) completion() json.RawMessage {
	found := assist.Complete(q.content, q.at, q.view)
	list := completionList{Incomplete: found.Partial, Items: make([]completionItem, len(found.Symbols))}
	replaced := q.between(found.Start, q.at)
	for i, symbol := range found.Symbols {
		kind, _ := kindsOf(symbol.Sort)
		list.Items[i] = completionItem{
			Label: symbol.Name, Kind: kind, Detail: symbol.Usage, Documentation: markdown(symbol.Doc),
			SortText: fmt.Sprintf("%04d", i), TextEdit: textEdit{replaced, symbol.Name + symbol.Suffix},
		}
	}
	return encode(list)
}

// kindsOf gives the protocol's CompletionItemKind and SymbolKind.
func kindsOf(sort assist.Sort) (completion, symbol int) {
	kinds := [...][2]int{
		assist.Variable: {6, 13}, assist.Function: {3, 12}, assist.Module: {9, 2}, assist.Kind: {7, 5}, assist.Type: {8, 11},
		assist.Field: {5, 8}, assist.Keyword: {14, 14}, assist.Choice: {13, 10}, assist.Resource: {18, 13}, assist.File: {17, 1},
	}
	return kinds[sort][0], kinds[sort][1]
}

func (q question) hover() json.RawMessage {
	span, symbols := q.view(q.content).Lookup(q.at)
	if len(symbols) == 0 {
		return nil
	}
	return encode(hover{*markdown(symbols[0].Markdown()), q.between(int(span.Start), int(span.End))})
}

func (q question) definition() json.RawMessage {
	_, symbols := q.view(q.content).Lookup(q.at)
	places, locations := q.open.locator(q.unit), []location{}
	for _, symbol := range symbols {
		if at, ok := places.locate(symbol.At); ok {
			locations = append(locations, at)
		}
	}
	return encode(locations)
}

func (q question) signatureHelp() json.RawMessage {
	function, active, ok := q.view(q.content).Call(q.at)
	if !ok {
		return nil
	}
	shown := signature{Label: function.Usage, Documentation: markdown(function.Doc), Parameters: []parameter{}}
	for _, param := range function.Params {
		shown.Parameters = append(shown.Parameters, parameter{param.Usage})
	}
	return encode(signatureHelp{[]signature{shown}, active})
}

func (q question) symbols() json.RawMessage {
	list := []symbolInformation{}
	for _, entry := range assist.Outline(q.content) {
		_, kind := kindsOf(entry.Sort)
		list = append(list, symbolInformation{entry.Name, kind, location{q.uri, q.between(int(entry.At.Start), int(entry.At.End))}, entry.Within})
	}
	return encode(list)
}

// formatting leaves a source with syntax errors alone, since the diagnostics show those. It changes only the lines that differ.
func (q question) formatting() json.RawMessage {
	formatted, errs := format.Source(q.path, []byte(q.content))
	if len(errs) > 0 {
		return nil
	}
	edits := []textEdit{}
	for _, edit := range udiff.Lines(q.content, string(formatted)) {
		edits = append(edits, q.edit(edit.Start, edit.End, edit.New))
	}
	return encode(edits)
}
