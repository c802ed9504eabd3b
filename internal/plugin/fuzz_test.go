package plugin

import (
	"encoding/json"
	"testing"

	"tend/internal/lang/syntax"
	"tend/internal/model/schema"
	"tend/internal/model/value"
	"tend/internal/plugin/wire"
)

// Whatever a manifest and an inventory say, what is accepted can be written as a program.
func FuzzManifest(f *testing.F) {
	f.Add(`{"protocol": 1, "kinds": [{"name": "k", "poll": 1, "fields": [{"name": "a", "type": "map[str, any]", "default": {}},
		{"name": "p", "path": true, "claims": ["owns path"]}, {"name": "d", "type": "duration"}, {"name": "f", "type": "list[float]"}], "outputs": [{"name": "o"}]}]}`,
		"a ${b}", `{"a": {"x\"": [1, null]}, "p": "/etc", "d": 1.5, "f": "1\n2"}`)
	known := builtin()
	f.Fuzz(func(t *testing.T, manifest, name, fields string) {
		p := &Plugin{}
		if decodeStrictly([]byte(manifest), &p.manifest) != nil || p.describe(known) != nil {
			return
		}
		for _, k := range p.byName {
			found, err := k.found(wire.Found{Name: name, Fields: json.RawMessage(fields)})
			if err != nil {
				continue
			}
			if _, faults := new(syntax.Parser).Parse("found", []byte(found.Source())); len(faults) > 0 {
				t.Fatalf("%s: %s", found.Source(), faults[0].Message)
			}
		}
	})
}

func FuzzWireValues(f *testing.F) {
	f.Add("{d: duration, n: list[int], b: bool, c: command}", `{"d": "1.5", "n": "1\n2", "b": "true", "c": ["a"]}`)
	f.Fuzz(func(t *testing.T, spelled, text string) {
		typ, err := schema.ParseType(spelled)
		if err != nil {
			return
		}
		v, err := wire.Decode(json.RawMessage(text), typ)
		if err != nil {
			return
		}
		if again, err := wire.Decode(must(wire.Encode(v)), typ); err != nil || value.Compare(v, again) != 0 {
			t.Fatalf("%s came back as %s: %v", v, again, err)
		}
	})
}
