package puppet

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func (n *node) isSensitive(parameter string) bool {
	return slices.Contains(n.Sensitive, parameter) || richType(n.Parameters[parameter]) == "Sensitive"
}

// show gives a parameter for a comment, unless it is sensitive or may well be.
func (n *node) show(parameter string) string {
	const longest = 100
	value := n.Parameters[parameter]
	suggestsSecret := func(word string) bool { return strings.Contains(parameter, word) }
	if n.isSensitive(parameter) || slices.ContainsFunc([]string{"pass", "secret", "token", "salt", "private"}, suggestsSecret) {
		return "(sensitive)"
	}
	if rich := richType(value); rich != "" {
		return "(" + rich + ")"
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	shown := []rune(strings.TrimSpace(out.String()))
	if len(shown) > longest {
		return string(shown[:longest]) + "…"
	}
	return string(shown)
}

// richType names the first value within that is not plain data.
func richType(value any) string {
	var inner []any
	switch value := value.(type) {
	case string:
		// This is what --render-as json makes of them.
		if strings.HasPrefix(value, "Deferred(") {
			return "Deferred"
		}
		if strings.Contains(value, "Sensitive [value redacted]") {
			return "redacted Sensitive"
		}
	case []any:
		inner = value
	case map[string]any:
		if name, isRich := value["__ptype"]; isRich {
			if name, ok := name.(string); ok && name != "" {
				return name
			}
			return "custom"
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner = append(inner, value[key])
		}
	}
	for _, item := range inner {
		if rich := richType(item); rich != "" {
			return rich
		}
	}
	return ""
}

func scalar(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return value.String(), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}
