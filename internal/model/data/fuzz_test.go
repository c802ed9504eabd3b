package data_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

// decodesSoundly gives an error with a place, or a value that each format either refuses or keeps.
func decodesSoundly(t *testing.T, format data.Format, text string) (value.Value, error) {
	v, err := format.Decode("f", text)
	if err != nil {
		if fault, ok := errors.AsType[*data.Error](err); !ok || fault.Span.Position().Line == 0 {
			t.Fatalf("the error has no place: %v", err)
		}
		return v, err
	}
	for _, other := range []data.Format{data.JSON, data.YAML, data.TOML} {
		encoded, err := other.Encode(v)
		if err != nil {
			continue
		}
		// JSON and TOML have only text for keys, and TOML has no null.
		back := decode(t, other, "", encoded)
		if again, _ := other.Encode(back); other == format && (again != encoded || value.Compare(v, back) != 0) {
			t.Fatalf("%s came back as %s through %q", v, back, encoded)
		}
	}
	return v, nil
}

func FuzzJSON(f *testing.F) {
	f.Add("{\"a\": [1, 2.5e3, null, \"\\u00e9//\",], // why\n/* so */ \"b\": {}}")
	f.Add(inUTF16(`[true, -0, 123456789012345678901234567890]`))
	f.Fuzz(func(t *testing.T, text string) {
		v, err := decodesSoundly(t, data.JSON, text)
		var want, got any
		if err != nil || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		encoded, _ := data.JSON.Encode(v)
		const shortestBigInt = len("9223372036854775808") // It is kept as text.
		if err := json.Unmarshal([]byte(encoded), &got); err != nil || len(text) < shortestBigInt && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q is read as %s: %v", text, encoded, err)
		}
	})
}

func FuzzYAML(f *testing.F) {
	f.Add("a: &a {x: 1, 80: no}\nb:\n  <<: [*a]\n  c: |+\n    text\n\n  d: !!binary aGk=\n? e\n: - 0x1f\n  - .inf\n  - '1'\n")
	f.Add("--- >\n folded\n...\n")
	f.Fuzz(func(t *testing.T, text string) { _, _ = decodesSoundly(t, data.YAML, text) })
}

func FuzzTOML(f *testing.F) {
	f.Add("a.b = 0x1f\nd = 2024-01-31T10:00:00Z\n[[x]]\nn = [1.5, {k = 'v'}]\n[x.y]\n\"q r\" = '''\na'''\n[[x]]\ni = -inf\nl = 07:32:00\n")
	f.Add("[a.b.c]\nz = 1_000\n[a]\nb.d = true\nt = 1979-05-27 07:32:00.5\nu = {v.w = 1, v.x = [[]]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := decodesSoundly(t, data.TOML, text)
		if len(text) > data.MaxDepth || data.Clean(text) != text || !utf8.ValidString(text) {
			return
		}
		if reference := toml.Unmarshal([]byte(text), new(map[string]any)); (err == nil) != (reference == nil) {
			t.Fatalf("%q gives %v, and the library %v", text, err, reference)
		}
	})
}
