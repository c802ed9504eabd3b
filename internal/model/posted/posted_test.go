package posted

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"tend/internal/model/value"
	"tend/resource"
)

func sample() Export {
	return Export{
		Fields: value.Record(
			value.Field("text", value.Str("<a> & \"b\"\r\n\x00\ufeff")), value.Field("bytes", value.Str("\xff\xfe")),
			value.Field("numbers", value.List(value.Int(math.MaxInt64), value.Int(math.MinInt64), value.Float(1), value.Float(1e300), value.Float(-0.1))),
			value.Field("wait", value.Duration(90*time.Second+time.Nanosecond)), value.Field("lookalike", value.Str("30s")),
			value.Field("map", value.Map(value.Field("$duration", value.Str("1s")), value.Entry{Key: value.Int(1), Value: value.Null()})),
			value.Field("empty", value.List(value.Map(), value.Record(), value.List(), value.Bool(false)))),
		Tags:  []string{"a", "b"},
		Edges: []Edge{{"notify", resource.ID{Kind: "service", Name: "haproxy"}}},
	}
}

func TestAnExportKeepsItsTypes(t *testing.T) {
	want := sample()
	body, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	got, err := DecodeExport([]byte(body))
	if err != nil || !value.Identical(got.Fields, want.Fields) || !reflect.DeepEqual(got.Tags, want.Tags) || !reflect.DeepEqual(got.Edges, want.Edges) {
		t.Errorf("%s came back as %+v, %v", body, got, err)
	}
}

func TestASecretIsNeverEncoded(t *testing.T) {
	body, err := Export{Fields: value.Record(value.Field("env", value.Map(value.Field("KEY", value.Str("hunter2").Conceal()))))}.Encode()
	if err == nil || strings.Contains(body+err.Error(), "hunter2") {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestMalformedExports(t *testing.T) {
	for body, want := range map[string]string{
		``:                                       "not JSON",
		strings.Repeat("[", 100000):              "not JSON",
		`[]`:                                     "no version",
		`{"version":2,"other":1}`:                "version 2 of the format",
		`{"version":1}`:                          "not a record",
		`{"version":1,"fields":{},"while":"x"}`:  `unknown key "while"`,
		`{"version":1,"fields":{},"tags":"web"}`: "tags are not",
		`{"version":1,"fields":{},"edges":[1]}`:  "edges are not",
		`{"version":1,"fields":{},"edges":[{"field":"after","kind":"a","name":"b"}]}`: "is not an edge",
		`{"version":1,"fields":{"a":{"$bytes":"!"}}}`:                                 "malformed",
		`{"version":1,"fields":{"a":{"$duration":5}}}`:                                "malformed",
		`{"version":1,"fields":{"a":{"$map":[[1]]}}}`:                                 "malformed",
		`{"version":1,"fields":{"a":{"$ref":"x"}}}`:                                   "malformed",
	} {
		if _, err := DecodeExport([]byte(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", body, err, want)
		}
	}
}

func TestASharedValueNamesItsNode(t *testing.T) {
	ports, _ := Shared("web", "n1", []byte(Share(`{"ports":[80,"x"]}`))).Field("ports")
	if got := ports.Items()[1].Origin().Mention(); got != ` (in share "web" of node n1, key ports[1])` {
		t.Errorf("got %s", got)
	}
	unreadable := Shared("web", "n2", []byte(`{"version":9}`))
	if got := unreadable.Origin().Mention(); !unreadable.IsNull() || !strings.Contains(got, "node n2, which cannot be read: it has version 9") {
		t.Errorf("got %s%s", unreadable, got)
	}
}

func FuzzDecode(f *testing.F) {
	body, _ := sample().Encode()
	f.Add([]byte(body))
	f.Add([]byte(Share(`{"a":[1,{"b":null}]}`)))
	f.Fuzz(func(t *testing.T, body []byte) {
		if Shared("s", "n", body).Origin() == nil {
			t.Error("a shared value does not name its node")
		}
		if export, err := DecodeExport(body); err == nil && export.Fields.Kind() != value.RecordKind {
			t.Errorf("accepted the fields %s", export.Fields)
		}
	})
}
