package lsp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"tend/internal/lang/syntax"
)

// maxMessage leaves room for the largest source, with its escapes.
const maxMessage = 2 * syntax.MaxSourceSize

// The error codes of JSON-RPC, and those that the protocol adds.
const (
	parseError       = -32700
	invalidRequest   = -32600
	methodNotFound   = -32601
	invalidParams    = -32602
	internalError    = -32603
	notInitialized   = -32002
	requestCancelled = -32800
)

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

func refusal(code int, format string, args ...any) *rpcError {
	return &rpcError{code, fmt.Sprintf(format, args...)}
}

// message is a request, a notification (with no ID) or a response (with no method).
type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`

	// refused is the answer, if that is settled before the message has its turn.
	refused *rpcError
}

// readMessage fails only when the input does. What is malformed comes as a refused message.
func readMessage(in *bufio.Reader) (*message, error) {
	length, err := readHeader(in)
	if err != nil {
		return nil, err
	}
	m := &message{}
	var body bytes.Buffer
	switch {
	case length < 0:
		m.refused = refusal(parseError, "a message needs a Content-Length header with a number")
	case length > maxMessage:
		m.refused = refusal(invalidRequest, "a message is limited to %d MB", maxMessage>>20)
		_, err = io.CopyN(io.Discard, in, length)
	default:
		if _, err = io.CopyN(&body, in, length); err == nil {
			m.decode(body.Bytes())
		}
	}
	if m.refused != nil && m.ID == nil {
		m.ID = json.RawMessage("null")
	}
	return m, err
}

// readHeader gives a negative length if there is none. It finds one behind the remains of a message that had none.
func readHeader(in *bufio.Reader) (length int64, err error) {
	length = -1
	for started := false; ; {
		raw, err := in.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
		line := strings.ToLower(strings.TrimSpace(string(raw)))
		if line == "" && started {
			return length, nil
		}
		started = started || line != ""
		if _, number, found := strings.Cut(line, "content-length:"); found {
			if length, err = strconv.ParseInt(strings.TrimSpace(number), 10, 64); err != nil {
				length = -1
			}
		}
	}
}

func (m *message) decode(body []byte) {
	err := json.Unmarshal(body, m)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		m.refused = refusal(parseError, "this message is not JSON: %v", err)
	} else if err != nil || m.Method == "" && m.Result == nil && m.Error == nil {
		m.refused = refusal(invalidRequest, "a message is an object with a method")
	}
}

// writer may be used from any goroutine.
type writer struct {
	mu  sync.Mutex
	out io.Writer
}

func (w *writer) send(m message) {
	m.Version = "2.0"
	body := encode(m)
	w.mu.Lock()
	defer w.mu.Unlock()
	// An editor that has gone closes the input too, which ends the server.
	_, _ = fmt.Fprintf(w.out, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

func encode[T any](v T) json.RawMessage {
	data, _ := json.Marshal(v) // The protocol's types are plain data.
	return data
}
