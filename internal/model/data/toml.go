package data

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"tend/internal/model/value"
)

type tomlDecoder struct {
	document
	// lines has the line of each key path that starts a table or an assignment.
	lines map[string]int
}

func decodeTOML(doc document) (value.Value, error) {
	if err := doc.checkSeparators(",.[{", ""); err != nil {
		return value.Value{}, err
	}
	lines, err := tomlLines(doc)
	if err != nil {
		return value.Value{}, err
	}
	var table map[string]any
	if err := toml.Unmarshal([]byte(doc.Text), &table); err != nil {
		offset := 0
		if decode := new(toml.DecodeError); errors.As(err, &decode) {
			offset = doc.offset(decode.Position())
		}
		return value.Value{}, doc.errorAt(offset, "%s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	return tomlDecoder{doc, lines}.value(table, keyPath{}, 1)
}

// tomlLines finds the positions that Unmarshal does not keep, and refuses too many keys. It leaves other faults to Unmarshal.
func tomlLines(doc document) (map[string]int, error) {
	var (
		parser  unstable.Parser
		counter lineCounter
		table   keyPath
		total   int
	)
	lines, arrayLengths := map[string]int{}, map[string]int{}
	parser.Reset([]byte(doc.Text))
	for parser.NextExpression() {
		expression := parser.Expression()
		if total += keysIn(expression); total > maxTOMLKeys {
			return nil, doc.errorAt(counter.offset, "the TOML has more than %d keys; for so many, use JSON or YAML", maxTOMLKeys)
		}
		var at keyPath
		if expression.Kind == unstable.KeyValue {
			at = table
		}
		for keys := expression.Key(); keys.Next(); {
			line := counter.lineAt(doc.Text, int(keys.Node().Raw.Offset))
			at = at.key(string(keys.Node().Data))
			lines[at.text] = cmp.Or(lines[at.text], line)
			if expression.Kind == unstable.ArrayTable && keys.IsLast() {
				arrayLengths[at.text]++
			}
			if n := arrayLengths[at.text]; n > 0 {
				at = at.index(n - 1)
				lines[at.text] = cmp.Or(lines[at.text], line)
			}
		}
		if expression.Kind != unstable.KeyValue {
			table = at
		}
	}
	return lines, nil
}

func keysIn(node *unstable.Node) (count int) {
	if node.Kind == unstable.Key {
		return 1
	}
	for children := node.Children(); children.Next(); {
		count += keysIn(children.Node())
	}
	return count
}

func (d tomlDecoder) value(raw any, at keyPath, line int) (v value.Value, err error) {
	line = cmp.Or(d.lines[at.text], line)
	if at.depth > MaxDepth {
		return v, d.errorAt(d.offset(line, 1), "%v", errTooDeep)
	}
	switch raw := raw.(type) {
	case bool:
		v = value.Bool(raw)
	case int64:
		v = value.Int(raw)
	case float64:
		v = value.Float(raw)
	case time.Time:
		v = value.Str(raw.Format(time.RFC3339Nano))
	case []any:
		items := make([]value.Value, len(raw))
		for i, item := range raw {
			if items[i], err = d.value(item, at.index(i), line); err != nil {
				return v, err
			}
		}
		v = value.List(items...)
	case map[string]any:
		entries := make([]value.Entry, len(raw))
		for i, key := range slices.Sorted(maps.Keys(raw)) {
			entries[i].Key = value.Str(key)
			if entries[i].Value, err = d.value(raw[key], at.key(key), line); err != nil {
				return v, err
			}
		}
		v = value.Map(entries...)
	default: // text, and local dates and times
		v = value.Str(fmt.Sprint(raw))
	}
	return d.place(v, at, line), nil
}
