// Package lsp serves the Language Server Protocol.
//
// One goroutine answers requests in order. Another finds faults, always in the newest text.
package lsp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"tend/internal/lang/assist"
	"tend/internal/model/diag"
)

// Language reads a file as part of its program. Its methods are called from several goroutines.
type Language interface {
	// View is for questions about the place at offset.
	View(ctx context.Context, buffers assist.Buffers, path string, offset int) *assist.View
	Check(ctx context.Context, buffers assist.Buffers, path string) Verdict
}

// Verdict is what a check of one file finds, there or elsewhere in its program.
type Verdict struct {
	Errors, Warnings diag.List
	// Covered holds the paths of the files that need no check of their own after this one.
	Covered []string
}

// backlog is how many messages are read ahead, to see which of them are out of date.
const backlog = 256

type server struct {
	language Language
	out      *writer
	checker  *checker
	open     documents
	// unit is empty until the editor has introduced itself.
	unit     encoding
	watches  bool
	shutDown bool
}

// Serve returns when the editor says so or closes the input, or when ctx ends.
func Serve(ctx context.Context, language Language, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &server{language: language, out: &writer{out: out}, open: documents{}}
	s.checker = newChecker(language, s.out)
	go s.checker.run(ctx)
	inbox := make(chan *message, backlog)
	var failure error
	go func() {
		defer close(inbox)
		failure = receive(ctx, bufio.NewReader(in), inbox)
	}()
	var queue []*message
	for {
		for len(queue) == 0 || len(inbox) > 0 && len(queue) < backlog {
			select {
			case <-ctx.Done():
				return nil
			case m, more := <-inbox:
				if !more {
					return failure
				}
				queue = enqueue(queue, m)
			}
		}
		m := queue[0]
		switch queue = queue[1:]; {
		case m.Method != "exit":
			s.handle(ctx, m)
		case s.shutDown:
			return nil
		default:
			return errors.New("the editor sent exit before shutdown")
		}
	}
}

func receive(ctx context.Context, in *bufio.Reader, inbox chan<- *message) error {
	for {
		m, err := readMessage(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot read from the editor: %w", err)
		}
		select {
		case inbox <- m:
		case <-ctx.Done():
			return nil
		}
	}
}

// enqueue adds a message, and calls off the waiting requests that it makes pointless.
func enqueue(queue []*message, m *message) []*message {
	var cancelled cancelParams
	if m.Method == "$/cancelRequest" {
		_ = json.Unmarshal(m.Params, &cancelled) // Then it names no request.
	}
	followsTyping := m.Method == "textDocument/completion" || m.Method == "textDocument/signatureHelp"
	edited := false
	for _, earlier := range slices.Backward(queue) {
		edited = edited || earlier.Method == "textDocument/didChange"
		if earlier.ID != nil && (bytes.Equal(earlier.ID, cancelled.ID) || followsTyping && edited && earlier.Method == m.Method) {
			earlier.refused = refusal(requestCancelled, "the answer is no longer needed")
		}
	}
	return append(queue, m)
}

func (s *server) handle(ctx context.Context, m *message) {
	if m.Method == "" && m.refused == nil {
		return // It answers the request for watches, which may as well fail.
	}
	result, err := json.RawMessage(nil), m.refused
	if err == nil {
		result, err = s.dispatch(ctx, m)
	}
	switch {
	case m.ID != nil && err != nil:
		s.out.send(message{ID: m.ID, Error: err})
	case m.ID != nil:
		s.out.send(message{ID: m.ID, Result: encode(result)})
	case err != nil && err.Code != methodNotFound:
		s.out.log(m.Method + ": " + err.Message)
	}
}

func (w *writer) log(text string) {
	w.send(message{Method: "window/logMessage", Params: encode(logParams{severityError, text})})
}

// survive is deferred, so that a bug that some text brings out does not cost the editor its server.
func survive(report func(string)) {
	if cause := recover(); cause != nil {
		report(fmt.Sprintf("a bug in tend: %v\n%s", cause, debug.Stack()))
	}
}

func (s *server) dispatch(ctx context.Context, m *message) (_ json.RawMessage, err *rpcError) {
	defer survive(func(text string) { err = &rpcError{internalError, text} })
	switch {
	case m.Method == "initialize" && s.unit == "":
		return s.initialize(m.Params)
	case s.unit == "":
		return nil, refusal(notInitialized, "initialize comes first")
	case s.shutDown:
		return nil, refusal(invalidRequest, "only exit may follow shutdown")
	}
	switch m.Method {
	case "initialize":
		return nil, refusal(invalidRequest, "initialize comes only once")
	case "initialized":
		if s.watches {
			s.out.send(message{ID: encode("watches"), Method: "client/registerCapability", Params: json.RawMessage(watchEverything)})
		}
	case "shutdown":
		s.shutDown = true
	case "workspace/didChangeWatchedFiles", "textDocument/didSave":
		s.checker.request(ctx, s.open, s.unit, "")
	case "textDocument/didOpen", "textDocument/didChange", "textDocument/didClose":
		return nil, s.synchronize(ctx, m)
	default:
		return s.answer(ctx, m)
	}
	return nil, nil
}

func decodeParams[T any](raw json.RawMessage) (params T, _ *rpcError) {
	if err := json.Unmarshal(raw, &params); err != nil {
		return params, refusal(invalidParams, "cannot read the params: %v", err)
	}
	return params, nil
}

func (s *server) initialize(raw json.RawMessage) (json.RawMessage, *rpcError) {
	params, err := decodeParams[initializeParams](raw)
	if err != nil {
		return nil, err
	}
	s.unit, s.watches = inUTF16, params.Capabilities.Workspace.DidChangeWatchedFiles.DynamicRegistration
	if slices.Contains(params.Capabilities.General.PositionEncodings, string(inUTF8)) {
		s.unit = inUTF8
	}
	return encode(initializeResult{ServerInfo: serverInfo{"tend"}, Capabilities: capabilities{
		PositionEncoding: string(s.unit),
		Sync:             syncOptions{OpenClose: true, Change: syncWhole, Save: true},
		Completion:       triggers{[]string{".", "@", `"`, "/"}},
		SignatureHelp:    triggers{[]string{"(", ","}},
		Hover:            true, Definition: true, Formatting: true, Symbols: true,
	}}), nil
}

func (s *server) synchronize(ctx context.Context, m *message) *rpcError {
	params, err := decodeParams[documentParams](m.Params)
	if err != nil {
		return err
	}
	uri, content := params.TextDocument.URI, params.TextDocument.Text
	switch changes := params.ContentChanges; {
	case uri == "" || m.Method != "textDocument/didOpen" && s.open[uri] == nil:
		return refusal(invalidParams, "%q is not open", uri)
	case m.Method != "textDocument/didChange":
	case len(changes) == 0:
		return nil
	case changes[len(changes)-1].Range != nil:
		return refusal(invalidParams, "a change must have the whole text, and no range")
	default:
		content = changes[len(changes)-1].Text
	}
	if m.Method == "textDocument/didClose" {
		delete(s.open, uri)
	} else {
		s.open[uri] = &document{newText(content, s.unit), uri, pathOf(uri), params.TextDocument.Version}
	}
	s.checker.request(ctx, s.open, s.unit, uri)
	return nil
}
