// Package testeditor is the editor's side of the Language Server Protocol, for tests.
package testeditor

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// Caret marks a place in a text.
const Caret = "‸"

// The parts of the protocol that tests look at.
type (
	Position struct {
		Line      int `json:"line"`
		Character int `json:"character"`
	}
	Range    struct{ Start, End Position }
	Location struct {
		URI   string
		Range Range
	}
	Edit struct {
		Range   Range
		NewText string
	}
	Item struct {
		Label, Detail string
		TextEdit      Edit
	}
	Diagnostic struct {
		Range              Range
		Message            string
		RelatedInformation []struct{ Location Location }
	}
	Message struct {
		ID     json.RawMessage
		Method string
		Params json.RawMessage
		Result json.RawMessage
		Error  *struct {
			Code    int
			Message string
		}
	}
)

// Published is what the server last said of a file.
type Published struct {
	URI         string
	Version     int
	Diagnostics []Diagnostic
}

// Editor is for one goroutine.
type Editor struct {
	tb       testing.TB
	out      io.Writer
	inbox    chan Message
	id       int
	versions map[string]int
	// Published is by URI.
	Published map[string]Published
}

// New talks to a server, which has still to be initialized.
func New(tb testing.TB, toServer io.Writer, fromServer io.Reader) *Editor {
	e := &Editor{tb: tb, out: toServer, inbox: make(chan Message, 1<<12), versions: map[string]int{}, Published: map[string]Published{}}
	go func() {
		defer close(e.inbox)
		for in := textproto.NewReader(bufio.NewReader(fromServer)); ; {
			header, err := in.ReadMIMEHeader()
			length, _ := strconv.Atoi(header.Get("Content-Length")) // With none, the body is not JSON.
			body, m := make([]byte, length), Message{}
			if _, short := io.ReadFull(in.R, body); err != nil || short != nil || json.Unmarshal(body, &m) != nil {
				return
			}
			e.inbox <- m
		}
	}()
	return e
}

// URI is that of an absolute path.
func URI(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// Quote gives a text as JSON.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // Every string has a form.
	return string(quoted)
}

// Place takes the Caret out of a text, and gives its position in UTF-16.
func Place(marked string) (text string, at Position) {
	before, after, _ := strings.Cut(marked, Caret)
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return before + after, Position{strings.Count(before, "\n"), len(utf16.Encode([]rune(line)))}
}

// Frame gives a message with its header.
func Frame(body string) string { return fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body) }

// Write sends bytes as they are.
func (e *Editor) Write(raw string) {
	e.tb.Helper()
	if _, err := io.WriteString(e.out, raw); err != nil {
		e.tb.Fatal(err)
	}
}

// Notify takes params as JSON.
func (e *Editor) Notify(method, params string) {
	e.Write(Frame(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)))
}

// Send makes a request, and does not wait for the answer.
func (e *Editor) Send(method, params string) (id int) {
	e.id++
	e.Write(Frame(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, e.id, method, params)))
	return e.id
}

// Next gives the server's next message. It ends the test if the server owns up to a bug.
func (e *Editor) Next() Message {
	e.tb.Helper()
	select {
	case m, more := <-e.inbox:
		if !more || strings.Contains(string(m.Params), "a bug in tend") {
			e.tb.Fatalf("the server has failed: %s", m.Params)
		}
		if m.Method == "textDocument/publishDiagnostics" {
			published := Decode[Published](e.tb, m.Params)
			e.Published[published.URI] = published
		}
		return m
	case <-time.After(time.Minute):
		e.tb.Fatalf("the server is silent, after publishing %+v", e.Published)
		return Message{}
	}
}

// Response gives the next one.
func (e *Editor) Response() Message {
	e.tb.Helper()
	for {
		if m := e.Next(); m.Method == "" {
			return m
		}
	}
}

// Call makes a request that must succeed.
func (e *Editor) Call(method, params string) json.RawMessage {
	e.tb.Helper()
	id := e.Send(method, params)
	m := e.Response()
	if m.Error != nil || string(m.ID) != strconv.Itoa(id) {
		e.tb.Fatalf("%s %s: the answer to %s is %+v", method, params, m.ID, m.Error)
	}
	return m.Result
}

// At gives the params of a question about a place.
func At(uri string, at Position) string {
	return fmt.Sprintf(`{"textDocument":{"uri":%q},"position":{"line":%d,"character":%d}}`, uri, at.Line, at.Character)
}

// Set opens a document, or changes it.
func (e *Editor) Set(uri, text string) {
	if e.versions[uri]++; e.versions[uri] == 1 {
		e.Notify("textDocument/didOpen", fmt.Sprintf(`{"textDocument":{"uri":%q,"languageId":"tend","version":1,"text":%s}}`, uri, Quote(text)))
	} else {
		e.Notify("textDocument/didChange", fmt.Sprintf(`{"textDocument":{"uri":%q,"version":%d},"contentChanges":[{"text":%s}]}`, uri, e.versions[uri], Quote(text)))
	}
}

// Close closes a document.
func (e *Editor) Close(uri string) {
	delete(e.versions, uri)
	e.Notify("textDocument/didClose", At(uri, Position{}))
}

// Ask sets a text that has a Caret, and asks about that place.
func (e *Editor) Ask(method, uri, marked string) json.RawMessage {
	e.tb.Helper()
	text, at := Place(marked)
	e.Set(uri, text)
	return e.Call("textDocument/"+method, At(uri, at))
}

// Diagnostics waits for those of an open document's last version.
func (e *Editor) Diagnostics(uri string) []Diagnostic {
	e.tb.Helper()
	for e.Published[uri].Version != e.versions[uri] {
		e.Next()
	}
	return e.Published[uri].Diagnostics
}

// Await waits until a file has so many diagnostics.
func (e *Editor) Await(uri string, count int) []Diagnostic {
	e.tb.Helper()
	for len(e.Published[uri].Diagnostics) != count {
		e.Next()
	}
	return e.Published[uri].Diagnostics
}

// Decode ends the test if it cannot.
func Decode[T any](tb testing.TB, raw json.RawMessage) (decoded T) {
	tb.Helper()
	if err := json.Unmarshal(raw, &decoded); err != nil {
		tb.Fatalf("%v: %s", err, raw)
	}
	return decoded
}
