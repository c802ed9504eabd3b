package api

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	mostJSONBytes      = 1 << 20
	mostParameterBytes = 4096
	jsonType           = "application/json"
	archiveType        = "application/gzip"
	streamType         = "text/event-stream"
)

// Repeated is a parameter that may be given more than once, for values that may hold commas.
type Repeated []string

// part is a field of a request.
type part struct {
	reflect.StructField
	// place is "path", "query", or the media type of a body.
	place, name string
}

func partsOf(request reflect.Type) (parts []part) {
	for _, field := range reflect.VisibleFields(request) {
		switch {
		case field.Tag.Get("path") != "":
			parts = append(parts, part{field, "path", field.Tag.Get("path")})
		case field.Tag.Get("query") != "":
			parts = append(parts, part{field, "query", field.Tag.Get("query")})
		case field.Type == reflect.TypeFor[Upload]():
			parts = append(parts, part{StructField: field, place: archiveType})
		case field.Name == "Body":
			parts = append(parts, part{StructField: field, place: jsonType})
		}
	}
	return parts
}

// readRequest refuses what it does not know, since a misspelt option would otherwise be dropped in silence.
func readRequest[In any](r *http.Request) (in In, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return in, refuse(Invalid, "the query is malformed: %v", err)
	}
	value := reflect.ValueOf(&in).Elem()
	for _, part := range partsOf(value.Type()) {
		switch field := value.FieldByIndex(part.Index); part.place {
		case "path":
			err = setParameter(field, r.PathValue(part.name))
		case "query":
			if texts := query[part.name]; field.Type() == reflect.TypeFor[Repeated]() {
				field.Set(reflect.ValueOf(Repeated(texts)))
			} else if len(texts) > 1 {
				err = errors.New("it is given more than once")
			} else if len(texts) == 1 {
				err = setParameter(field, texts[0])
			}
			delete(query, part.name)
		case archiveType:
			field.Set(reflect.ValueOf(Upload(func() io.ReadCloser { return r.Body })))
		case jsonType:
			if err := readJSON(r.Body, field.Addr().Interface()); err != nil {
				return in, err
			}
		}
		if err != nil {
			return in, refuse(Invalid, "the parameter %s: %v", part.name, err)
		}
	}
	for name := range query {
		return in, refuse(Invalid, "this route has no parameter %.64q", name)
	}
	return in, nil
}

func setParameter(field reflect.Value, text string) (err error) {
	if len(text) > mostParameterBytes || !utf8.ValidString(text) {
		return fmt.Errorf("it must be UTF-8, of at most %d bytes", mostParameterBytes)
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch target := field.Addr().Interface().(type) {
	case *time.Time:
		if target.UnmarshalText([]byte(text)) != nil {
			return errors.New("expected a time in RFC 3339, such as 2026-01-31T23:00:00Z")
		}
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *uint64:
		if *target, err = strconv.ParseUint(text, 10, 64); err != nil {
			return errors.New("expected a whole number")
		}
	case *[]string:
		*target = strings.Split(text, ",")
	case *int:
		if *target, err = strconv.Atoi(text); err != nil || *target < 1 {
			return errors.New("expected a positive number")
		}
	case *bool:
		if *target, err = strconv.ParseBool(text); err != nil {
			return errors.New("expected true or false")
		}
	default:
		field.SetString(text)
	}
	return nil
}

// readJSON takes an empty body for an empty object. It ignores the media type, which curl gets wrong unless it is told.
func readJSON(body io.Reader, target any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return unreadable(err)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(target)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return refuse(Invalid, "%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the body"), mismatch.Value)
	} else if err != nil {
		return refuse(Invalid, "the body is not the JSON that this route takes: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return refuse(Invalid, "the body goes on after its JSON value")
	}
	return nil
}

func unreadable(err error) *Error {
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(limit.Limit)
	}
	return refuse(Invalid, "the body could not be read: %v", err)
}

func tooLarge(limit int64) *Error {
	return refuse(TooLarge, "the body is larger than this route's limit of %d MiB", limit>>20)
}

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
