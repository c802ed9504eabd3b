package data_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

func TestDecodingIsLimited(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	var keys strings.Builder
	for i := range 50_001 {
		fmt.Fprintf(&keys, "k%d = 1,", i)
	}
	for _, c := range []struct {
		format        data.Format
		text, refusal string
	}{
		{data.JSON, nested(200, "1"), ""},
		{data.JSON, nested(201, "1"), "200 levels"},
		{data.YAML, "- &a " + nested(100, "1") + "\n- " + nested(99, "*a"), ""},
		{data.YAML, "- &a " + nested(100, "1") + "\n- " + nested(100, "*a"), "200 levels"},
		{data.YAML, strings.Repeat("-\n", 1_000_001), "1000000 separators"},
		{data.TOML, strings.Repeat("a.", 1_000_001) + "a = 1", "1000000 separators"},
		{data.TOML, strings.Repeat("[[a]]\n", 50_000), ""},
		{data.TOML, strings.Repeat("[[a]]\n", 50_001), "50000 keys"},
		{data.TOML, "a = {" + keys.String() + "b = 1}", "50000 keys"},
	} {
		if _, err := c.format.Decode("f", c.text); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s %.20q: got %v, want %q", c.format, c.text, err, c.refusal)
		}
	}
}

// A small value can stand for a text of gigabytes.
func TestEncodingIsLimited(t *testing.T) {
	deep := value.List(slices.Repeat([]value.Value{value.Int(1)}, 100_000)...)
	for range 199 {
		deep = value.List(deep)
	}
	tables := value.List(slices.Repeat([]value.Value{value.Map()}, 10_000)...)
	_, yamlErr := data.YAML.Encode(deep)
	_, jsonErr := data.IndentedJSON(deep, 8)
	_, tomlErr := data.TOML.Encode(value.Map(value.Field(strings.Repeat("k", 10_000), tables)))
	for _, err := range []error{yamlErr, jsonErr, tomlErr} {
		if err == nil || !strings.Contains(err.Error(), "32 MB") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := data.JSON.Encode(deep); err != nil {
		t.Errorf("with no indentation: %v", err)
	}
}
