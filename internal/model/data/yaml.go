package data

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"tend/internal/model/value"
)

type yamlDecoder struct {
	document
	// anchored holds finished anchors, so that an alias shares its value rather than copying it.
	anchored map[*yaml.Node]value.Value
	aliased  int64
}

// DecodeYAMLStream gives a list of every document that is not empty.
func DecodeYAMLStream(file, text string) (value.Value, error) {
	doc, err := open(file, text)
	if err != nil {
		return value.Value{}, err
	}
	documents, err := yamlDocuments(doc)
	return value.List(documents...), err
}

func decodeYAML(doc document) (value.Value, error) {
	documents, err := yamlDocuments(doc)
	switch {
	case err != nil:
		return value.Value{}, err
	case len(documents) == 0:
		return doc.place(value.Null(), keyPath{}, 1), nil
	case len(documents) > 1:
		return value.Value{}, doc.errorAt(doc.offset(documents[1].Origin().Line, 1),
			"a second YAML document starts here; remove the --- above it, or use yaml.decode_all")
	}
	return documents[0], nil
}

func yamlDocuments(doc document) ([]value.Value, error) {
	if err := doc.checkSeparators(",[{", "-:?"); err != nil {
		return nil, err
	}
	d := yamlDecoder{document: doc, anchored: map[*yaml.Node]value.Value{}}
	stream := yaml.NewDecoder(strings.NewReader(doc.Text))
	var documents []value.Value
	for {
		var root yaml.Node
		if err := stream.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, d.syntaxError(err)
		}
		for _, node := range root.Content {
			v, err := d.value(node, keyPath{})
			if err != nil {
				return nil, err
			}
			if !v.IsNull() {
				documents = append(documents, v)
			}
		}
	}
}

func (d *yamlDecoder) syntaxError(err error) error {
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		return d.errorAt(0, "%v", err)
	}
	message, at := load.Message, d.offset(load.Mark.Line, load.Mark.Column)
	line := d.Text[d.offset(load.Mark.Line, 1):]
	switch {
	case strings.Contains(message, "max depth"):
		message = errTooDeep.Error()
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		message = "this line is indented with a tab; YAML needs spaces"
	case load.ContextMsg != "" && load.ContextMark.Line > 0:
		message += fmt.Sprintf(" (%s from line %d)", load.ContextMsg, load.ContextMark.Line)
	}
	return d.errorAt(at, "%s", message)
}

func (d *yamlDecoder) fault(node *yaml.Node, format string, args ...any) (value.Value, error) {
	return value.Value{}, d.errorAt(d.offset(node.Line, node.Column), format, args...)
}

func (d *yamlDecoder) value(node *yaml.Node, at keyPath) (v value.Value, err error) {
	switch {
	case at.depth > MaxDepth:
		return d.fault(node, "%v", errTooDeep)
	case node.Kind == yaml.AliasNode:
		return d.alias(node, at)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.ShortTag(), "!!"):
		return d.fault(node, "the tag %s is not supported; if it is text, put it in quotes", node.ShortTag())
	case node.Kind == yaml.SequenceNode:
		v, err = d.sequence(node, at)
	case node.Kind == yaml.MappingNode:
		v, err = d.mapping(node, at)
	default:
		v, err = d.scalar(node)
	}
	v = d.place(v, at, node.Line)
	if node.Anchor != "" {
		d.anchored[node] = v
	}
	return v, err
}

func (d *yamlDecoder) alias(node *yaml.Node, at keyPath) (value.Value, error) {
	v, finished := d.anchored[node.Alias]
	if !finished {
		return d.fault(node, "the alias *%s is inside its own anchor", node.Value)
	}
	if d.aliased += v.Size(); d.aliased > maxAliased {
		return d.fault(node, "the aliases stand for more than %d MB of data", maxAliased>>20)
	}
	if at.depth+height(v) > MaxDepth {
		return d.fault(node, "%v", errTooDeep)
	}
	return v, nil
}

func (d *yamlDecoder) sequence(node *yaml.Node, at keyPath) (value.Value, error) {
	items := make([]value.Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = d.value(child, at.index(i)); err != nil {
			return value.Value{}, err
		}
	}
	return value.List(items...), nil
}

func (d *yamlDecoder) mapping(node *yaml.Node, at keyPath) (value.Value, error) {
	var inherited, own []value.Entry
	seen := keyLines{}
	for pair := range slices.Chunk(node.Content, 2) {
		keyNode, valueNode := pair[0], pair[1]
		if keyNode.Kind == yaml.ScalarNode && keyNode.Style == 0 && keyNode.Value == "<<" {
			entries, err := d.merged(valueNode, at)
			if err != nil {
				return value.Value{}, err
			}
			inherited = append(inherited, entries...)
			continue
		}
		key, err := d.key(keyNode, at)
		if err != nil {
			return value.Value{}, err
		}
		name, _ := key.Text()
		if err := seen.add(name, keyNode.Line); err != nil {
			return d.fault(keyNode, "%v", err)
		}
		v, err := d.value(valueNode, at.key(name))
		if err != nil {
			return value.Value{}, err
		}
		own = append(own, value.Entry{Key: key, Value: v})
	}
	return value.Map(append(inherited, own...)...), nil
}

// key gives an int as an int, and any other scalar as it is written.
func (d *yamlDecoder) key(node *yaml.Node, at keyPath) (value.Value, error) {
	key, err := d.value(node, at.then(""))
	switch {
	case err != nil || key.Kind() == value.IntKind || key.Kind() == value.StrKind:
		return key, err
	case node.Kind == yaml.ScalarNode:
		return value.Str(node.Value), nil
	}
	return d.fault(node, "a key must be a scalar; if this is text with {{ }} in it, put it in quotes")
}

// merged gives the entries that a merge key brings in, with those that win last.
func (d *yamlDecoder) merged(node *yaml.Node, at keyPath) ([]value.Entry, error) {
	v, err := d.value(node, at.then(""))
	if err != nil {
		return nil, err
	}
	maps := []value.Value{v}
	if v.Kind() == value.ListKind {
		maps = v.Items()
	}
	var entries []value.Entry
	for _, m := range slices.Backward(maps) {
		if m.Kind() != value.MapKind {
			_, err := d.fault(node, "<< merges a map or a list of maps, not a %s", m.Kind())
			return nil, err
		}
		entries = append(entries, m.Entries()...)
	}
	return entries, nil
}

func (d *yamlDecoder) scalar(node *yaml.Node) (value.Value, error) {
	if node.Style == 0 {
		return plainScalar(node.Value), nil
	}
	if node.Style&yaml.TaggedStyle == 0 {
		return value.Str(node.Value), nil
	}
	v := plainScalar(node.Value)
	switch tag := node.ShortTag(); {
	case tag == "!!str" || tag == "!!timestamp":
		return value.Str(node.Value), nil
	case tag == "!!float" && v.Kind() == value.IntKind:
		return value.Float(v.Float()), nil
	case tag == "!!"+v.Kind().String():
		return v, nil
	case tag == "!!binary":
		if raw, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), "")); err == nil {
			return value.Str(string(raw)), nil
		}
	}
	return d.fault(node, "this cannot be read as %s", node.ShortTag())
}

// plainScalar follows YAML 1.2, under which no, 12:30 and dates are text. So is
// a number with a leading zero, on which the versions of YAML disagree.
func plainScalar(text string) value.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return value.Null()
	case "true", "True", "TRUE":
		return value.Bool(true)
	case "false", "False", "FALSE":
		return value.Bool(false)
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return value.Float(math.Inf(1))
	case "-.inf", "-.Inf", "-.INF":
		return value.Float(math.Inf(-1))
	case ".nan", ".NaN", ".NAN":
		return value.Float(math.NaN())
	}
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		if n, err := strconv.ParseInt(text, 0, 64); err == nil {
			return value.Int(n)
		}
	}
	digits := strings.TrimLeft(text, "+-")
	leadingZero := len(digits) > 1 && digits[0] == '0' && digits[1] != '.'
	if leadingZero || strings.Trim(text, "0123456789+-.eE") != "" {
		return value.Str(text)
	}
	return number(text)
}
