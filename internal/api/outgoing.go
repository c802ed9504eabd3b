package api

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
)

// outgoing is a request that is ready to be sent, to one voter after another.
type outgoing struct {
	method, path string
	body         Upload
	bodyType     string
	repeatable   bool
}

func (e Endpoint[In, Out]) prepare(in In) (out outgoing, err error) {
	out.method, out.path, _ = strings.Cut(string(e), " ")
	keyed, hasKey := any(in).(interface{ isRepeatable() bool })
	out.repeatable = out.method == http.MethodGet || hasKey && keyed.isRepeatable()
	query, value := url.Values{}, reflect.ValueOf(in)
	for _, part := range partsOf(value.Type()) {
		switch field := value.FieldByIndex(part.Index); part.place {
		case "path":
			text := parameterText(field)
			if slices.Contains([]string{"", ".", ".."}, text) {
				return out, fmt.Errorf("%q names no %s", text, part.name)
			}
			out.path = strings.Replace(out.path, "{"+part.name+"}", url.PathEscape(text), 1)
		case "query":
			if texts, ok := field.Interface().(Repeated); ok && len(texts) > 0 {
				query[part.name] = texts
			} else if !ok && !field.IsZero() {
				query.Set(part.name, parameterText(field))
			}
		case archiveType:
			out.body, out.bodyType = field.Interface().(Upload), archiveType
		case jsonType:
			text, err := json.Marshal(field.Interface())
			if err != nil {
				return out, err
			}
			out.body, out.bodyType = func() io.ReadCloser { return io.NopCloser(bytes.NewReader(text)) }, jsonType
		}
	}
	if len(query) > 0 {
		out.path += "?" + query.Encode()
	}
	return out, nil
}

func parameterText(field reflect.Value) string {
	switch value := reflect.Indirect(field).Interface().(type) {
	case encoding.TextMarshaler:
		// Those of durations cannot fail, nor those of times with years of four digits.
		text, _ := value.MarshalText()
		return string(text)
	case []string:
		return strings.Join(value, ",")
	default:
		return fmt.Sprint(value)
	}
}
