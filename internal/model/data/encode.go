package data

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"

	"tend/internal/model/value"
)

// Encode writes v, secrets included, with its keys in order. JSON is on one
// line with no line end; YAML and TOML end with one.
func (f Format) Encode(v value.Value) (string, error) {
	trial := rehearsal{Format: f}
	if f == YAML {
		trial.indent = yamlIndent
	}
	if err := trial.check(v, keyPath{}, 0); err != nil {
		return "", err
	}
	var out bytes.Buffer
	var err error
	switch {
	case f == JSON:
		err = writeJSON(&out, v)
	case f == YAML:
		err = writeYAML(&out, v)
	case !IsKeyed(v):
		err = fmt.Errorf("a TOML document is a map or a record, not a %s", v.Kind())
	default:
		err = toml.NewEncoder(&out).Encode(tomlValue(v))
	}
	if out.Len() > MaxText {
		return "", errTooLarge
	}
	return out.String(), err
}

// IndentedJSON writes v as JSON with one value to a line, and a final line end.
func IndentedJSON(v value.Value, spaces int) (string, error) {
	if err := (&rehearsal{Format: JSON, indent: spaces}).check(v, keyPath{}, 0); err != nil {
		return "", err
	}
	text, err := JSON.Encode(v)
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	err = json.Indent(&out, []byte(text), "", strings.Repeat(" ", spaces))
	return out.String() + "\n", err
}

// rehearsal goes through a value before it is written, since indentation and TOML's headings can multiply its size.
type rehearsal struct {
	Format
	indent int
	// size is about that of the text so far.
	values, size int
}

// check finds the first part of v that the format cannot hold. heading is the length of the keys that lead to v.
func (r *rehearsal) check(v value.Value, at keyPath, heading int) error {
	r.values, r.size = r.values+1, r.size+len(v.Str())+r.indent*max(at.depth-1, 0)*(1+strings.Count(v.Str(), "\n"))
	if r.Format == TOML && IsKeyed(v) {
		r.size += heading
	}
	switch {
	case at.depth > MaxDepth:
		return errTooDeep
	case r.values > maxValues:
		return errTooMany
	case r.size > MaxText:
		return errTooLarge
	}
	if problem := r.obstacle(v); problem != "" {
		if at.text != "" {
			problem += " at " + at.text
		}
		return errors.New(string(r.Format) + " cannot hold " + problem)
	}
	for i, item := range v.Items() {
		if err := r.check(item, at.index(i), heading); err != nil {
			return err
		}
	}
	for _, entry := range v.Entries() {
		name, _ := entry.Key.Text()
		r.size += len(name)
		if err := r.check(entry.Value, at.key(name), heading+len(name)); err != nil {
			return err
		}
	}
	return nil
}

// obstacle says what stands in the way of writing v itself, if anything.
func (f Format) obstacle(v value.Value) string {
	switch v.Kind() {
	case value.RefKind, value.FuncKind, value.UnknownKind:
		return "the " + v.Kind().String()
	case value.StrKind:
		if !utf8.ValidString(v.Str()) {
			return "the text that is not UTF-8"
		}
	case value.FloatKind:
		if f == JSON && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)) {
			return "the number that is not finite"
		}
	}
	for _, item := range v.Items() {
		if f == TOML && item.IsNull() {
			return "a null in the list"
		}
	}
	for _, entry := range v.Entries() {
		if name, scalar := entry.Key.Text(); !scalar || !utf8.ValidString(name) {
			return "a key of the map"
		}
	}
	return ""
}

// scalarText writes a float so that it is read back as one.
func scalarText(v value.Value) string {
	text, ok := v.Text()
	switch {
	case !ok:
		return "null"
	case v.Kind() != value.FloatKind:
		return text
	case math.IsNaN(v.Float()):
		return ".nan"
	case math.IsInf(v.Float(), 0):
		return strings.TrimPrefix(text[:1], "+") + ".inf"
	case !strings.Contains(text, "."):
		return text + ".0"
	}
	return text
}

func isText(v value.Value) bool { return v.Kind() == value.StrKind || v.Kind() == value.DurationKind }

func writeJSON(out *bytes.Buffer, v value.Value) error {
	var err error
	switch {
	case v.Kind() == value.ListKind:
		out.WriteByte('[')
		for i, item := range v.Items() {
			out.WriteString(","[:min(i, 1)])
			err = errors.Join(err, writeJSON(out, item))
		}
		out.WriteByte(']')
	case IsKeyed(v):
		out.WriteByte('{')
		for i, entry := range v.Entries() {
			out.WriteString(","[:min(i, 1)])
			err = errors.Join(err, writeJSON(out, value.Str(scalarText(entry.Key))))
			out.WriteByte(':')
			err = errors.Join(err, writeJSON(out, entry.Value))
		}
		out.WriteByte('}')
	case isText(v):
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		if err = encoder.Encode(scalarText(v)); err == nil {
			out.Truncate(out.Len() - len("\n"))
		}
	default:
		out.WriteString(scalarText(v))
	}
	return err
}

const yamlIndent = 2

func writeYAML(out *bytes.Buffer, v value.Value) error {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(yamlIndent)
	return errors.Join(encoder.Encode(yamlNode(v)), encoder.Close())
}

func yamlNode(v value.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch {
	case v.Kind() == value.ListKind:
		node.Kind = yaml.SequenceNode
		for _, item := range v.Items() {
			node.Content = append(node.Content, yamlNode(item))
		}
	case IsKeyed(v):
		node.Kind = yaml.MappingNode
		for _, entry := range v.Entries() {
			node.Content = append(node.Content, yamlNode(entry.Key), yamlNode(entry.Value))
		}
	default:
		node.Value = scalarText(v)
		if isText(v) && needsQuotes(node.Value) {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	return node
}

// needsQuotes reports whether a reader of YAML 1.1 or 1.2 could take text for something else.
func needsQuotes(text string) bool {
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "<<", "=":
		return true
	}
	if _, err := strconv.ParseInt(text, 0, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return true
	}
	looksNumeric := strings.Trim(text, "0123456789+-.,_:eETZ ") == "" && strings.Count(text, ".") < 2
	// Block scalars that start with white space are misread by many parsers.
	spaceFirst := strings.TrimLeft(text, " \t\n") != text
	return looksNumeric || spaceFirst || plainScalar(text).Kind() != value.StrKind
}

// tomlValue leaves out null entries, since TOML has no null.
func tomlValue(v value.Value) any {
	switch v.Kind() {
	case value.BoolKind:
		return v.Bool()
	case value.IntKind:
		return v.Int()
	case value.FloatKind:
		return v.Float()
	case value.ListKind:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = tomlValue(item)
		}
		return items
	case value.MapKind, value.RecordKind:
		table := make(map[string]any, v.Len())
		for _, entry := range v.Entries() {
			if !entry.Value.IsNull() {
				table[scalarText(entry.Key)] = tomlValue(entry.Value)
			}
		}
		return table
	}
	return scalarText(v)
}
