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
