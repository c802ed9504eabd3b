package puppet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newestFormat is the last catalog_format that is understood.
const newestFormat = 2

const howToCompile = "make one with: puppet catalog compile --render-as rich_data_json"

// document is a catalog, or one of the wrappers that servers put around it.
type document struct {
	Name      string        `json:"name"`
	Format    int           `json:"catalog_format"`
	Resources []declaration `json:"resources"`
	Edges     []containment `json:"edges"`

	Catalog *document `json:"catalog"`
	Data    *document `json:"data"`
}

// declaration is one resource of a catalog.
type declaration struct {
	Type       string         `json:"type"`
	Title      string         `json:"title"`
	Kind       string         `json:"kind"`
	File       string         `json:"file"`
	Line       int            `json:"line"`
	Exported   bool           `json:"exported"`
	Parameters map[string]any `json:"parameters"`
	Sensitive  []string       `json:"sensitive_parameters"`
}

type containment struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

func decode(input []byte) (*document, error) {
	input, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), input)
	if err != nil {
		return nil, err
	}
	start, err := skipLog(input)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(input[start:]))
	decoder.UseNumber()
	doc := &document{}
	if err := decoder.Decode(doc); err != nil {
		return nil, explain(err, input, start)
	}
	end := start + int(decoder.InputOffset())
	if !utf8.Valid(input[start:end]) {
		return nil, errors.New("the catalog is not valid UTF-8, as with PSON; " + howToCompile)
	}
	if _, err := skipLog(input[end:]); err == nil {
		return nil, errors.New("more JSON follows the catalog; import one catalog at a time")
	}
	return doc.unwrap()
}

// skipLog finds the JSON, before which Puppet may have printed its log.
func skipLog(input []byte) (offset int, err error) {
	for line := range bytes.Lines(input) {
		switch text := bytes.TrimSpace(line); {
		case bytes.HasPrefix(text, []byte("{")):
			return offset, nil
		case bytes.HasPrefix(text, []byte("---")):
			return 0, errors.New("this is YAML, and not JSON; " + howToCompile)
		case bytes.HasPrefix(text, []byte("[")):
			return 0, errors.New("this is a list, and not a catalog; " + howToCompile)
		}
		offset += len(line)
	}
	if len(bytes.TrimSpace(input)) == 0 {
		return 0, errors.New("it is empty; " + howToCompile)
	}
	if bytes.Contains(input, []byte("Error: ")) {
		return 0, errors.New("it holds Puppet's errors, and no catalog")
	}
	return 0, errors.New("it holds no catalog in JSON; " + howToCompile)
}

func explain(err error, input []byte, start int) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the catalog is cut short: its JSON does not end")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(input[:min(len(input), start+int(syntax.Offset))], []byte("\n"))
		return fmt.Errorf("line %d is not valid JSON (%w); %s", line, err, howToCompile)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q is not as in a catalog that an agent gets; %s", mismatch.Field, howToCompile)
	}
	return err
}

func (d *document) unwrap() (*document, error) {
	switch {
	case d.Format > newestFormat:
		return nil, fmt.Errorf("its catalog_format is %d, and only those up to %d are known", d.Format, newestFormat)
	case d.Resources != nil:
		return d, nil
	case d.Catalog != nil:
		return d.Catalog.unwrap()
	case d.Data != nil:
		return d.Data.unwrap()
	}
	return nil, errors.New(`this JSON has no "resources", so it is not a catalog; ` + howToCompile)
}
