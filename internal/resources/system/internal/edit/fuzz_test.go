package edit

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"tend/internal/model/value"
	"tend/internal/resources/internal/textedit"
	"tend/internal/resources/system/internal/edit/keyed"
	"tend/resource"
)

func partIn(isAbsent bool) part {
	if isAbsent {
		return part{State: absent}
	}
	return part{State: present}
}

// docOf skips what an Editor refuses to read.
func docOf(t *testing.T, text string) *textedit.Doc {
	if !strings.Contains(text, "\n") && strings.Contains(text, "\r") {
		t.Skip("its lines end with a bare carriage return")
	}
	return textedit.NewDoc(text)
}

// settled makes an edit, and sees that it then holds. It skips one that is refused.
func settled(t *testing.T, edit textedit.Edit, before *textedit.Doc) *textedit.Doc {
	t.Helper()
	after, changes, err := edit.Make(before)
	if verifier, predicts := edit.(textedit.Verifier); predicts && len(changes) > 0 {
		err = verifier.Verify(after)
	}
	if err != nil {
		t.Skip(err)
	}
	if len(changes) == 0 && after.Text != before.Text {
		t.Fatalf("%q became %q, with no change reported", before.Text, after.Text)
	}
	after = textedit.NewDoc(after.Text)
	if again, changes, err := edit.Make(after); err != nil || len(changes) > 0 {
		t.Fatalf("%q became %q, and then %q: %v", before.Text, after.Text, cmp.Or(again, after).Text, err)
	}
	return after
}

func keepsOthers(t *testing.T, before, after *textedit.Doc, isManaged func(line string) bool) {
	t.Helper()
	if !slices.Equal(slices.DeleteFunc(slices.Clone(before.Lines()), isManaged), slices.DeleteFunc(slices.Clone(after.Lines()), isManaged)) {
		t.Fatalf("other lines changed: %q became %q", before.Text, after.Text)
	}
}

func FuzzLine(f *testing.F) {
	f.Add("a=1\r\n# b\r\na=2", "a=3", "^a=", "", false)
	f.Add("x\n# BEGIN tend: b\ny\n# END tend: b\n\xff\n", "z", "", "y", false)
	f.Add("a\r\nb\r", "c", "", "", false)
	f.Add("a\r\n\r", "c", "", "", false)
	f.Add("a\nb\na\n", "a", "", "", true)
	f.Fuzz(func(t *testing.T, file, text, match, insertAfter string, isAbsent bool) {
		l := &line{Text: &text, Match: match, placement: placement{InsertAfter: insertAfter}}
		if l.part = partIn(isAbsent); l.Validate() != nil {
			return
		}
		before, pattern := docOf(t, file), regexp.MustCompile(match)
		after := settled(t, l.cutter(), before)
		keepsOthers(t, before, after, func(line string) bool { return line == text || match != "" && pattern.MatchString(line) })

		var back textedit.Hunks
		if err := back.Note(before, l.cutter(), textedit.Whole(before), false); err != nil {
			t.Fatal(err)
		}
		undone, _ := back.Revert(after, textedit.Whole)
		if !slices.Equal(slices.Sorted(slices.Values(undone.Lines())), slices.Sorted(slices.Values(before.Lines()))) {
			t.Fatalf("%q became %q, and its undo %q", file, after.Text, undone.Text)
		}
	})
}

func FuzzBlock(f *testing.F) {
	f.Add("a\r\nb", "name", "one\ntwo\n", "#", "")
	f.Add("a\n  <!-- BEGIN tend: x -->\nold\n<!-- END tend: x -->\nb\n", "x", "new", "<!--", "-->")
	f.Fuzz(func(t *testing.T, file, label, text, comment, commentEnd string) {
		b := &block{Label: label, Text: &text, Comment: comment, CommentEnd: commentEnd}
		if b.part = partIn(false); label == "" || b.Validate() != nil {
			return
		}
		before := docOf(t, file)
		after := settled(t, textedit.Cutter(b.cuts), before)
		b.part = partIn(true)
		keepsOthers(t, settled(t, textedit.Cutter(b.cuts), before), settled(t, textedit.Cutter(b.cuts), after), func(string) bool { return false })
	})
}

func FuzzHosts(f *testing.F) {
	f.Add("127.0.0.1\tlocalhost db # ours\r\n::1 db\n 10.0.0.1  DB old\n", "db", "10.0.0.2", "a b", false)
	f.Add("10.0.0.1\u00a0db\n", "db", "10.0.0.1", "", false)
	f.Add("10.0.0.1 db\nfe80::1%eth0 x db", "db", "", "", true)
	f.Fuzz(func(t *testing.T, file, host, ip, aliases string, isAbsent bool) {
		h := &hostsEntry{Label: host, IP: ip, part: partIn(isAbsent)}
		if aliases != "" {
			h.Aliases = new(strings.Fields(aliases))
		}
		if h.Validate() != nil {
			return
		}
		before := docOf(t, file)
		keepsOthers(t, before, settled(t, textedit.Cutter(h.cuts), before), func(line string) bool {
			return strings.Contains(strings.ToLower(line), strings.ToLower(host)) || len(strings.Fields(line)) > 1 && !strings.Contains("\n"+file, "\n"+line+"\n")
		})
	})
}

func FuzzKeyedSetting(f *testing.F) {
	f.Add(uint8(0), "a = 1 ; why\n[s]\n;k = 0\nj = x\n  more\n[t]\nk=2", "s", "k", "v", "", false)
	f.Add(uint8(0), "k: 1\r\nk: 2\r\nflag\r\n", "", "k", "", ": ", false)
	f.Add(uint8(1), "[Unit]\nA=1 \\\n# note\n 2\nB=3\n", "Unit", "A", "x", "", true)
	f.Add(uint8(2), "Port 22\n#UsePAM no\nMatch User a\n\tX11Forwarding=no\n", "match user a", "usepam", "yes", "", false)
	f.Add(uint8(1), "[Unit]\nA=1 \\\n", "Unit", "B", "2", "", false)
	f.Add(uint8(3), "UMASK\t022 # usual\n", "", "UMASK", "077", "", false)
	f.Fuzz(func(t *testing.T, dialect uint8, file, section, key, text, separator string, isAbsent bool) {
		encoded, _ := json.Marshal(text)
		s := &setting{Label: key, Section: section, Separator: separator, Value: resource.Data{JSON: string(encoded)}}
		s.Format, s.part = []string{"ini", "systemd", "sshd", "plain"}[dialect%4], partIn(isAbsent)
		if key == "" || s.Validate() != nil {
			return
		}
		k, before := s.keyed(), docOf(t, file)
		after := settled(t, textedit.Cutter(k.Cuts), before)
		others := func(doc *textedit.Doc) (pairs []keyed.Pair) {
			for _, name := range []string{section, "", "s", "t", "Unit"} {
				in := keyed.Section{Dialect: k.Dialect, Separator: separator, Name: name}
				for _, pair := range in.Pairs(doc) {
					if pair.Line = 0; in.Folded() != k.Folded() || k.Dialect.Fold(pair.Key) != k.Dialect.Fold(key) {
						pairs = append(pairs, pair)
					}
				}
			}
			return pairs
		}
		if !slices.Equal(others(before), others(after)) {
			t.Fatalf("other keys changed: %q became %q", file, after.Text)
		}
	})
}

func FuzzTreeSetting(f *testing.F) {
	f.Add(false, "{\n\t\"a\": {\"b\": 1, \"c\": [1, \"}\"]},\n\t\"d\": null\n}\n", "a.b", `{"x": [1]}`, false)
	f.Add(false, "{ // why\n \"a\": 1, /* so */ \"b\": 2, }", "b", "3", true)
	f.Add(true, "---\n# top\na:\n  b: |\n    # text\n  'c': {d: 1} # why\nl:\n- 1\n", "a.c.e", `"two\nlines"`, false)
	f.Add(true, "base: &b\r\n  k: 1\r\nuse:\r\n  <<: *b\r\n  j: 2\r\n", "use.j", "1", true)
	f.Fuzz(func(t *testing.T, isYAML bool, file, key, encoded string, isAbsent bool) {
		s := &setting{Label: key, Format: "json", Value: resource.Data{JSON: encoded}}
		if s.part = partIn(isAbsent); isYAML {
			s.Format = "yaml"
		}
		if key == "" || !utf8.ValidString(key) || s.value().IsNull() || s.Validate() != nil {
			return
		}
		edit, before := s.tree(), docOf(t, file)
		after := settled(t, edit, before)
		priors, err := edit.Note(before, nil)
		if err != nil {
			t.Fatal(err)
		}
		back := settingPrior{Keys: priors}
		undone, changes, err := back.Make(after)
		if err != nil || len(changes) == 0 || back.Verify(undone) != nil {
			return // An undo may decline.
		}
		was, _ := edit.Format.Decode("", file)
		now, _ := edit.Format.Decode("", undone.Text)
		if value.Compare(was, now) != 0 && was.Len()+now.Len() > 0 {
			t.Fatalf("%q became %q, and its undo %q", file, after.Text, undone.Text)
		}
	})
}

func FuzzTheWordsOfAnIncludeReadBack(f *testing.F) {
	f.Add("sshd_config.d/*.conf", `/etc/my files/it's "a\b"`)
	f.Fuzz(func(t *testing.T, first, second string) {
		escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`).Replace
		want := slices.DeleteFunc([]string{first, second}, func(word string) bool { return word == "" })
		if got := sshdWords(`"` + escape(first) + "\" \t'" + escape(second) + `'`); !slices.Equal(got, want) {
			t.Errorf("%q came back as %q", want, got)
		}
		if got := sshdWords(first); !strings.ContainsAny(first, `\"'`) && !slices.Equal(got, strings.FieldsFunc(first, func(r rune) bool { return r == ' ' || r == '\t' })) {
			t.Errorf("%q is split into %q", first, got)
		}
	})
}
