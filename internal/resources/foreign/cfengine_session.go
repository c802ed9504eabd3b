package foreign

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tend/internal/host/child"
	"tend/internal/model/value"
	"tend/resource"
)

// agentHeader poses as CFEngine 3, since its Python library takes no other version.
const agentHeader = "cf-agent 3.21.0 v1\n\n"

// session speaks the protocol with one process of a promise module.
type session struct {
	conn            *child.Conn
	lines           *bufio.Reader
	isJSON, canWarn bool
}

type response struct {
	Operation string    `json:"operation"`
	Result    string    `json:"result"`
	Classes   []string  `json:"result_classes"`
	Log       []logLine `json:"log"`
}

type logLine struct {
	Level   string `json:"level"`
	Message string `json:"message"`
}

func (r response) said(levels ...string) string {
	var lines []string
	for _, line := range r.Log {
		if slices.Contains(levels, line.Level) {
			lines = append(lines, line.Message)
		}
	}
	return strings.Join(lines, "\n")
}

func greet(conn *child.Conn) (*session, error) {
	s := &session{conn: conn, lines: bufio.NewReader(conn)}
	if _, err := io.WriteString(conn, agentHeader); err != nil {
		return nil, err
	}
	return s, s.readMessage(func(line string) error {
		words := strings.Fields(line)
		if len(words) < 3 || words[2] != "v1" {
			return s.nonsense("header is not that of a promise module of protocol v1", line)
		}
		s.isJSON, s.canWarn = slices.Contains(words[3:], "json_based"), slices.Contains(words[3:], "action_policy")
		return nil
	})
}

// readMessage gives each line, up to the empty one that ends a message.
func (s *session) readMessage(each func(line string) error) error {
	for begun := false; ; {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return err
		}
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			begun, err = true, each(line)
		}
		if err != nil || line == "" && begun {
			return err
		}
	}
}

func (s *session) nonsense(fault, text string) error {
	if text == "" || s.conn.KnowsSecrets() {
		return errors.New("its " + fault)
	}
	return fmt.Errorf("its %s: %q", fault, oneLine(text))
}

// admits says why the module's variant of the protocol cannot carry a request.
func (s *session) admits(request value.Value) error {
	for _, entry := range flattened(request) {
		if text, isScalar := entry.Value.Text(); !s.isJSON && (!isScalar || strings.ContainsAny(text, "\n\x00")) {
			return resource.Untouched(fmt.Errorf("it speaks the line variant of the protocol, so %s must be one line of text", entry.Key.Str()))
		}
	}
	return nil
}

func flattened(request value.Value) []value.Entry {
	entries := without(request, "attributes")
	for name, v := range at(request, "attributes").All() {
		entries = append(entries, value.Field("attribute_"+name.Str(), v))
	}
	return entries
}

func (s *session) spell(operation string, request value.Value) string {
	if s.isJSON {
		return encoded(value.Map(append(without(request), value.Field("operation", value.Str(operation)))...)) + "\n\n"
	}
	var out strings.Builder
	out.WriteString("operation=" + operation + "\n")
	for _, entry := range flattened(request) {
		out.WriteString(entry.Key.Str() + "=" + plain(entry.Value) + "\n")
	}
	return out.String() + "\n"
}

// exchange fails if the module breaks the protocol.
func (s *session) exchange(operation string, request value.Value) (response, error) {
	if _, err := io.WriteString(s.conn, s.spell(operation, request)); err != nil {
		return response{}, err
	}
	return s.readResponse(operation)
}

func (s *session) readResponse(operation string) (r response, err error) {
	var logged []logLine
	var stray string
	err = s.readMessage(func(line string) error {
		key, text, isPair := strings.Cut(line, "=")
		switch level, isLog := strings.CutPrefix(key, "log_"); {
		case isLog && isPair:
			logged = append(logged, logLine{level, text})
		case s.isJSON:
			if json.Unmarshal([]byte(line), &r) != nil {
				return s.nonsense("answer is not a JSON response", line)
			}
		case key == "operation":
			r.Operation = text
		case key == "result":
			r.Result = text
		case key == "result_classes":
			r.Classes = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
		default:
			// Modules in shell let their commands print, and CFEngine's own examples do.
			stray = line
		}
		return nil
	})
	switch {
	case err != nil:
	case r.Operation != "" && r.Operation != operation:
		err = s.nonsense("answer to "+operation+" is for another operation", r.Operation)
	case r.Result == "":
		err = s.nonsense("answer to "+operation+" has no result", stray)
	case !slices.Contains(resultsOf(operation), r.Result):
		err = s.nonsense("answer to "+operation+" has an unknown result", r.Result)
	}
	r.Operation, r.Log = operation, append(logged, r.Log...)
	return r, err
}

func resultsOf(operation string) []string {
	switch operation {
	case "validate_promise":
		return []string{"valid", "invalid", "error"}
	case "evaluate_promise":
		return []string{"kept", "repaired", "not_kept", "error"}
	}
	return []string{"success", "failure", "error"}
}
