package data_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

func inUTF16(text string) string {
	raw := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	return string(raw)
}

func decode(t *testing.T, format data.Format, file, text string) value.Value {
	t.Helper()
	v, err := format.Decode(file, text)
	if err != nil {
		t.Fatalf("%s %q: %v", format, text, err)
	}
	return v
}

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		format     data.Format
		text, want string
	}{
		{data.JSON, "{\n\t\"a\": [1, 2.5, null,], // why\n/* and\nmore */ \"b\": \"//é,]\",\n}", `{"a":[1,2.5,null],"b":"//é,]"}`},
		{data.JSON, `[9007199254740993, 123456789012345678901234567890, 1.0]`, `[9007199254740993,"123456789012345678901234567890",1.0]`},
		{data.YAML, "[no, yes, 0644, 0o644, 0x1f, 2024-01-31, 12:30, 1.5, 1.2.3, -7, ~, '1', true]", `["no","yes","0644",420,31,"2024-01-31","12:30",1.5,"1.2.3",-7,null,"1",true]`},
		{data.YAML, "[9007199254740993, 123456789012345678901234567890]", `[9007199254740993,"123456789012345678901234567890"]`},
		{data.YAML, "[!!str 1, !!float 1, !!int '2', !!binary aGk=]", `["1",1.0,2,"hi"]`},
		{data.YAML, "# nothing yet\n", `null`},
		{data.YAML, "---\ntext: |\n  a\n  b\n---\n", `{"text":"a\nb\n"}`},
		{data.YAML, "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 0\n  <<: [*a, *b]\n", `{"a":{"x":1,"y":1},"b":{"y":2,"z":2},"c":{"x":0,"y":1,"z":2}}`},
		{data.YAML, "on: 1\n1.10: 2\n80: 3", `{"80":3,"1.10":2,"on":1}`},
		{data.TOML, "d = 2024-01-31\nt = 2024-01-31T10:00:00Z\ns = '''\na\n'''\n[[x]]\nn = 9007199254740993\n", `{"d":"2024-01-31","s":"a\n","t":"2024-01-31T10:00:00Z","x":[{"n":9007199254740993}]}`},
		{data.TOML, "", `{}`},
	} {
		for _, saved := range []string{c.text, "\uFEFF" + c.text, strings.ReplaceAll(c.text, "\n", "\r\n"), inUTF16(c.text)} {
			if got, err := data.JSON.Encode(decode(t, c.format, "f", saved)); err != nil || got != c.want {
				t.Errorf("%s %q = %s, %v; want %s", c.format, saved, got, err, c.want)
			}
		}
	}
}

func TestDecodeNamesTheCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	deep := strings.Repeat("[", 100_000)
	for _, c := range []struct {
		format            data.Format
		text, line, cause string
	}{
		{data.JSON, " \n", "1", "empty"},
		{data.JSON, "{\"a\": 1,\n\"a\": 2}", "2", `duplicate key "a", first set on line 1`},
		{data.JSON, "{\n'a': 1}", "2", "single quote"},
		{data.JSON, "{\n“a”: 1}", "2", "typographic"},
		{data.JSON, "[,]", "1", "invalid character ','"},
		{data.JSON, "[1,\n2", "2", "ends before"},
		{data.JSON, `["a\`, "1", "JSON|escape"},
		{data.JSON, "{}\n{}", "2", "after top-level"},
		{data.JSON, "{\x00}\x00", "1", "UTF-16"},
		{data.JSON, "\n\"caf\xe9\"", "2", "not valid UTF-8"},
		{data.JSON, deep, "1", "nested"},
		{data.JSON, deep[:300] + strings.Repeat("]", 300), "1", "nested"},
		{data.YAML, "a:\n\tb: 1", "2", "tab"},
		{data.YAML, "a: 1\nb: 2\na: 3", "3", "duplicate key"},
		{data.YAML, "a: 1\n---\nb: 2", "3", "second YAML document"},
		{data.YAML, "a: 1\nb: c: d", "2", "not allowed"},
		{data.YAML, "a: 1\nb: *c", "2", "anchor"},
		{data.YAML, "a: &a [*a]", "1", "its own anchor"},
		{data.YAML, "a: !vault x", "1", "!vault"},
		{data.YAML, "a: {{ x }}", "1", "quotes"},
		{data.YAML, "<<: 1", "1", "merges a map"},
		{data.YAML, bomb, "7", "aliases"},
		{data.YAML, deep, "1", "nested"},
		{data.TOML, "a = 1\na = 2", "2", "already"},
		{data.TOML, "\nmode = 0644", "2", "zero|digit"},
		{data.TOML, "\na = 123456789012345678901234567890", "2", "large|range"},
		{data.TOML, "a = " + deep, "1", "nested"},
		{data.TOML, strings.Repeat("a.", 5000) + "a = 1", "1", "nested"},
	} {
		_, err := c.format.Decode("f", c.text)
		if err == nil || !regexp.MustCompile("^f:"+c.line+":.*("+c.cause+")").MatchString(err.Error()) {
			t.Errorf("%s %.40q: %v; want line %s and %q", c.format, c.text, err, c.line, c.cause)
		}
	}
}

func TestOriginsSurviveMerging(t *testing.T) {
	for format, text := range map[data.Format]string{
		data.JSON: "{\"web\": {\"sites\": [{},\n{\n\"port\": 80}]}}",
		data.YAML: "web:\n  sites: [{},\n    {port: 80}]",
		data.TOML: "[[web.sites]]\n[[web.sites]]\nport = 80",
	} {
		merged := data.Merge(decode(t, format, "base", text), decode(t, data.YAML, "over", "web: {user: www}"), nil)
		web, _ := merged.Field("web")
		sites, _ := web.Field("sites")
		port, _ := sites.Items()[1].Field("port")
		if want := (value.Origin{File: "base", Key: "web.sites[1].port", Line: 3}); *port.Origin() != want {
			t.Errorf("%s: origin %+v, want %+v", format, port.Origin(), want)
		}
		if user, _ := web.Field("user"); user.Origin().File != "over" {
			t.Errorf("%s: the later layer's origin is %+v", format, user.Origin())
		}
	}
}

func randomValue(random *rand.Rand, depth int) value.Value {
	words := []string{"", "a", "no", "0644", "1", "1e3", "0x1f", "null", "~", "<<", " ", "\n", "\t", "\r", ": ", " #", "'", `"`, `\`, "é", "-", "*", "\x01", "\u2028", "2024-01-31"}
	text := func() value.Value { return value.Str(words[random.IntN(len(words))] + words[random.IntN(len(words))]) }
	switch kind := random.IntN(6); {
	case depth == 0 || kind == 0 && depth < 4:
		entries := make([]value.Entry, random.IntN(4))
		for i := range entries {
			entries[i] = value.Entry{Key: text(), Value: randomValue(random, depth+1)}
		}
		return value.Map(entries...)
	case kind == 1 && depth < 4:
		items := make([]value.Value, random.IntN(4))
		for i := range items {
			items[i] = randomValue(random, depth+1)
		}
		return value.List(items...)
	case kind == 2:
		return value.Int(int64(random.Uint64()))
	case kind == 3:
		return value.Float(float64(random.IntN(100)) / 4)
	}
	return text()
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		v := randomValue(random, 0)
		for _, format := range []data.Format{data.JSON, data.YAML, data.TOML} {
			text, err := format.Encode(v)
			if err != nil {
				t.Fatalf("%s of %s: %v", format, v, err)
			}
			if back := decode(t, format, "", text); !value.Identical(v, back) {
				t.Fatalf("%s: %s came back as %s through %q", format, v, back, text)
			}
		}
	}
}

func TestEncodeRefusesWhatWouldChange(t *testing.T) {
	inMap := func(v value.Value) value.Value { return value.Map(value.Field("a", v)) }
	for want, c := range map[string]struct {
		format data.Format
		v      value.Value
	}{
		"not UTF-8 at a":  {data.JSON, inMap(value.Str("\xff"))},
		"not finite at a": {data.JSON, inMap(value.Float(math.Inf(1)))},
		"null in the":     {data.TOML, inMap(value.List(value.Null()))},
		"not a list":      {data.TOML, value.List()},
	} {
		if _, err := c.format.Encode(c.v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s of %s: %v, want %q", c.format, c.v, err, want)
		}
	}
}

func TestPastedText(t *testing.T) {
	for _, test := range []struct {
		format     data.Format
		text, want string
	}{
		{data.JSON, "```json\n{}\n```\n", "Markdown fence"},
		{data.JSON, `{"a": NaN}`, "NaN and Infinity"},
		{data.YAML, "web:\n  port:\u00a080\n  name: a\n", "line 2 has a no-break space in column 8"},
		{data.TOML, "port =\u00a080\n", "line 1 has a no-break space in column 7"},
	} {
		if _, err := test.format.Decode("a", test.text); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}
