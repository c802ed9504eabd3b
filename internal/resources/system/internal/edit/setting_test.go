package edit

import (
	"math/rand/v2"
	"testing"

	"tend/internal/model/data"
	"tend/internal/model/value"
)

func TestINI(t *testing.T) {
	in := func(section string, v any) fields { return fields{"section": section, "value": v} }
	runExamples(t, "setting", "k", "a.ini", []example{
		{"only in its section", "[a]\nk=2\n[b]\n  k  =  1 ; why\n", in("b", 2), "[a]\nk=2\n[b]\n  k  =  2 ; why\n"},
		{"after the last key", "[a]\nx=1\n\n; about b\n[b]\nk=1\n", in("a", 1), "[a]\nx=1\nk=1\n\n; about b\n[b]\nk=1\n"},
		{"after its default", "[a]\n;k = 0\nx = 1\n", in("a", true), "[a]\n;k = 0\nk = true\nx = 1\n"},
		{"new section", "[a]\r\nx = 1", in("b", 1.5), "[a]\r\nx = 1\r\n\r\n[b]\r\nk = 1.5\r\n"},
		{"before the sections", "\ufeff[a]\nk=1\n", in("", 2), "\ufeffk=2\n[a]\nk=1\n"},
		{"repeated section", "[a]\nk=1\n[b]\n[a]\nk=3\nr=1\nr=2\n", in("a", 2), "[a]\nk=2\n[b]\n[a]\nr=1\nr=2\n"},
		{"a longer key", "[a]\nkk=1\n", in("a", 1), "[a]\nkk=1\nk=1\n"},
		{"a longer value", "k=10\n", in("", 1), "k=1\n"},
		{"a colour is no comment", "k = #fff\n", in("", "#000"), "k = #000\n"},
		{"a value like a comment", "k = a\n", in("", "a ; b"), "k = a ; b\n"},
		{"quoted sign", "k = \"a ; b\"\n", in("", "c"), "k = c\n"},
		{"emptied", "k = a ;c\n", in("", ""), "k = \n"},
		{"filled", "k = ; c\n", in("", "v"), "k = v ; c\n"},
		{"bare key", "[a]\nk\nx=1\n", in("a", 1), "[a]\nk=1\nx=1\n"},
		{"continued value", "[a]\nk = 1\n  more\nx = 1\n", in("a", 1), "[a]\nk = 1\nx = 1\n"},
		{"colons", "x: 1\nk: 1\n", fields{"value": 2, "separator": ": "}, "x: 1\nk: 2\n"},
		{"removed", "[a]\nk=1\n[b]\nk=1\nx=1\n", fields{"section": "b", "state": "absent"}, "[a]\nk=1\n[b]\nx=1\n"},
	})
	runExamples(t, "setting", "k", "a.service", []example{
		{"no comment after a value", "[S]\nk=a ; b\n", in("S", "a"), "[S]\nk=a\n"},
		{"backslash", "[S]\nx=a \\\n k=1\nk=b \\\n c\n", in("S", 1), "[S]\nx=a \\\n k=1\nk=1\n"},
		{"empty file", "", in("S", 1), "[S]\nk=1\n"},
	})
}

func TestSSHD(t *testing.T) {
	const match = "\n# for backups\nMatch User Bak\n\tX11Forwarding yes\n"
	no := func() fields { return fields{"value": false} }
	runExamples(t, "setting", "X11Forwarding", "sshd_config", []example{
		{"any case", "x11forwarding=yes # c\n", no(), "x11forwarding=no # c\n"},
		{"the first wins", "X11Forwarding yes\nX11Forwarding no\n", no(), "X11Forwarding no\nX11Forwarding no\n"},
		{"later ones are idle", "X11Forwarding no\nX11Forwarding yes\n", no(), "X11Forwarding no\nX11Forwarding yes\n"},
		{"out of Match", "Port 22\n" + match, no(), "Port 22\nX11Forwarding no\n" + match},
		{"Match first", "match all\nX11Forwarding no\n", no(), "X11Forwarding no\nmatch all\nX11Forwarding no\n"},
		{"after its default", "#X11Forwarding no\nPort 22\n", no(), "#X11Forwarding no\nX11Forwarding no\nPort 22\n"},
		{"removed outside Match", "X11Forwarding yes\n" + match, fields{"state": "absent"}, match},
		{"in a block", match, fields{"value": false, "section": "match user Bak"}, "\n# for backups\nMatch User Bak\n\tX11Forwarding no\n"},
		{"another user", match, fields{"value": false, "section": "Match User bak"}, match + "\nMatch User bak\n\tX11Forwarding no\n"},
		{"lines that add up", "AllowUsers a\nAllowUsers eve\n", fields{"key": "AllowUsers", "value": "a"}, "AllowUsers a\n"},
	})
	runExamples(t, "setting", "UMASK", "login.defs", []example{
		{"plain", "UMASK\t\t022\numask 1\n", fields{"value": "027"}, "UMASK\t\t027\numask 1\n"},
	})
}

func set(key string, v any) fields { return fields{"key": key, "value": v} }

func unset(key string) fields { return fields{"key": key, "state": "absent"} }

func TestJSON(t *testing.T) {
	runExamples(t, "setting", "x", "a.json", []example{
		{"replaced", "{ \"z\" : 1.50,\n\"a\" : \"}\\\",\" }", set("a", "<b>"), "{ \"z\" : 1.50,\n\"a\" : \"<b>\" }"},
		{"same meaning", `{"a": {"y": 1.0, "x": "\u0041"}}`, set("a", fields{"x": "A", "y": 1}), `{"a": {"y": 1.0, "x": "\u0041"}}`},
		{"a string is no number", `{"a":"1"}`, set("a", 1), `{"a":1}`},
		{"on one line", `{"a":1}`, set("b.c", []string{"x"}), `{"a":1,"b":{"c":["x"]}}`},
		{"tabs and CRLF", "{\r\n\t\"a\": 1\r\n}\r\n", set("b.c", true), "{\r\n\t\"a\": 1,\r\n\t\"b\": {\r\n\t\t\"c\": true\r\n\t}\r\n}\r\n"},
		{"empty map", "{}\n", set("a", 1), "{\n  \"a\": 1\n}\n"},
		{"empty file", "", set("a", 1), "{\n  \"a\": 1\n}\n"},
		{"through null", `{"a": null}`, set("a.b", 1), `{"a": {"b":1}}`},
		{"a dot in a name", `{"a.b": 1, "\u0063": 1}`, set(`a\.b`, 2), `{"a.b": 2, "\u0063": 1}`},
		{"an escaped name", `{"\u0063": 1}`, set("c", 2), `{"\u0063": 2}`},
		{"first removed", "{\n  \"a\": [1, 2],\n  \"b\": 2\n}", unset("a"), "{\n  \"b\": 2\n}"},
		{"last removed", `{"a": 1, "b": 2}`, unset("b"), `{"a": 1}`},
		{"only one removed", "{\n  \"a\": {\n    \"b\": 2\n  }\n}", unset("a.b"), "{\n  \"a\": {}\n}"},
	})
}

func TestYAML(t *testing.T) {
	runExamples(t, "setting", "x", "a.yaml", []example{
		{"comments stay", "# top\na:   'x # y' # why\n\nb: 1\n", set("a", "no"), "# top\na: \"no\" # why\n\nb: 1\n"},
		{"nested", "---\na:\n    b: 1\n# about c\nc: 1\n", set("a.d.f", 2), "---\na:\n    b: 1\n    d:\n      f: 2\n# about c\nc: 1\n"},
		{"a list", "a: # why\n- 1\n- 2\nb: it's\n", set("a", []string{"x"}), "a: # why\n  - x\nb: it's\n"},
		{"block scalar", "a: |\n  b: 1\n  # text\n# note\nb: 1\n", set("a", 1), "a: 1\n# note\nb: 1\n"},
		{"lines", "a: 1 # why\r\nb: 1\r\n", set("a", "x\ny\n"), "a: | # why\r\n  x\r\n  y\r\nb: 1\r\n"},
		{"final blank lines", "a: 1\n\nb: 1\n", set("a", "x\n\n"), "a: \"x\\n\\n\"\n\nb: 1\n"},
		{"flow", "a: {b: 1, c: http://x} # why\n", set("a.c", 2), "a: {b: 1, c: 2} # why\n"},
		{"empty flow", "a: {}\n", set("a.b", 2), "a:\n  b: 2\n"},
		{"null", "a:\nz: 1\n", set("a.b", 2), "a:\n  b: 2\nz: 1\n"},
		{"only comments", "# c\n", set("a", 1), "# c\na: 1\n"},
		{"a number as key", "80: a\n", set("80", "b"), "80: b\n"},
		{"anchors elsewhere", "a: &x 1\nb: *x\nc: 1\n", set("c", 2), "a: &x 1\nb: *x\nc: 2\n"},
		{"over a merge", "a: &x {k: 1}\nb:\n  <<: *x\n", set("b.k", 2), "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"},
		{"removed", "a: 1\nb:\n  - 1\nc: 1\n", unset("b"), "a: 1\nc: 1\n"},
		{"a map stays a map", "a: # why\n  b: 1\nc: 1\n", unset("a.b"), "a: {} # why\nc: 1\n"},
	})
}

func TestWhatCannotBeEditedIsLeftWhole(t *testing.T) {
	for _, c := range []struct{ file, text, key, words string }{
		{"a.json", "{\n\"a\": }", "a", "line 2"},
		{"a.json", "[1]", "a", "holds a list"},
		{"a.json", `{"a": [1]}`, "a.b", "a is a list, not a map"},
		{"a.yaml", "a: 1\n---\nb: 1\n", "a", "one YAML document"},
		{"a.yaml", "a: &x\n  k: 1\nb: *x\n", "a.k", "anchor"},
		{"a.yaml", "a: &x\n  k: 1\n  j: 1\nb: *x\n", "b.k", "anchor"},
		{"a.ini", "\xff\xfea\x00", "a", "UTF-16"},
		{"A.INI", "[s]\ra = 1\r", "a", "bare carriage return"},
	} {
		b := newBench(t, c.file, c.text)
		_, err := b.declare("setting", c.key, fields{"value": 2}).Converge()
		expectError(t, err, c.words)
		b.expect(c.text)
	}
}

func randomValue(random *rand.Rand, depth int) value.Value {
	texts := []string{"", "a", "no", "1", "a: b", "- x", "# c", "x #y", "it's", `"q"`, "{a}", "a,b", "one\ntwo", "#1\n#2\n", "\n", " é", "|", "*x", `\`}
	switch n := random.IntN(3 + min(depth, 1)*3); n {
	case 0:
		return value.Int(random.Int64N(9))
	case 1, 2:
		return value.Str(texts[random.IntN(len(texts))])
	case 3:
		return value.List(randomValue(random, depth-1), randomValue(random, depth-1))
	}
	return randomMap(random, depth-1)
}

func randomMap(random *rand.Rand, depth int) value.Value {
	var entries []value.Entry
	for range random.IntN(4) {
		entries = append(entries, value.Field(string(rune('a'+random.IntN(3))), randomValue(random, depth)))
	}
	return value.Map(entries...)
}

// Each edit verifies its own meaning, so converging shows that it was right, and that it was not refused.
func TestAnyKeyOfAnyDocumentIsSetAndUndone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b := newBench(t, "file", "")
	r := b.declare("setting", "x", fields{"format": "json", "value": 1})
	for i := range 300 {
		root, format, name := randomMap(random, 3), data.YAML, "yaml"
		text, err := format.Encode(root)
		if i%3 == 0 {
			format, name = data.JSON, "json"
			text, err = data.IndentedJSON(root, 1+i%4)
		}
		b.must(err)
		key := string(rune('a' + random.IntN(3)))
		for at, _ := root.Field(key); (data.IsKeyed(at) || at.IsNull()) && random.IntN(3) > 0; {
			next := string(rune('a' + random.IntN(3)))
			at, _ = at.Field(next)
			key += "." + next
		}
		f := set(key, randomValue(random, 2))
		if random.IntN(4) == 0 {
			f = unset(key)
		}
		f["format"] = name
		b.write(text)
		edit := r.Sibling("x", b.at(f))
		edit.Capture()
		if _, err := edit.Converge(); err != nil {
			t.Fatalf("%v in\n%s: %v", f, text, err)
		}
		edited := b.read()
		edit.MustUndo()
		if undone, err := format.Decode("", b.read()); err != nil || value.Compare(undone, root) != 0 {
			t.Fatalf("%v made\n%s\ninto\n%s\nand was undone to\n%s\n%v", f, text, edited, b.read(), err)
		}
	}
}
