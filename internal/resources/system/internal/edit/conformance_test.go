package edit

import (
	"os"
	"testing"

	"tend/internal/conformance"
	"tend/internal/resources/internal/textedit"
)

func TestConformance(t *testing.T) {
	for _, c := range []struct {
		kind, file string
		example
	}{
		{"line", "file", example{"replaced", "k=1\nz\n", fields{"text": "k=2", "match": "^k="}, "k=2\nz\n"}},
		{"line", "file", example{"absent", "a\nk\n", fields{"text": "k", "state": "absent"}, "a\n"}},
		{"line", "file", example{"secret", "a\n", fields{"text": conformance.Secret("swordfish")}, "a\nswordfish\n"}},
		{"block", "file", example{"added", "a\n", fields{"text": "1\n"}, "a\n# BEGIN tend: k\n1\n# END tend: k\n"}},
		{"setting", "a.ini", example{"ini", "[s]\nk=1\n", fields{"section": "s", "value": 2}, "[s]\nk=2\n"}},
		{"setting", "a.json", example{"json", `{"k": 1}`, fields{"value": conformance.Secret("swordfish")}, `{"k": "swordfish"}`}},
		{"setting", "a.yml", example{"yaml", "a: 1\n", fields{"value": []string{"x"}}, "a: 1\nk:\n  - x\n"}},
		{"hosts_entry", "hosts", example{"moved", "192.0.2.9 k\n", fields{"ip": "192.0.2.1"}, "192.0.2.1 k\n"}},
	} {
		setup := func(t *testing.T) conformance.Subject {
			b := newBench(t, c.file, c.before)
			replace := func() {
				b.must(os.WriteFile(b.path+"~", []byte(c.before), 0o644))
				b.must(os.Rename(b.path+"~", b.path))
			}
			return conformance.Subject{
				Name: "k", Fields: b.at(c.fields), Observe: b.read, Want: c.after,
				Drifts: []conformance.Drift{{Name: "written", Do: func() { b.write(c.before) }}, {Name: "replaced", Do: replace}},
			}
		}
		t.Run(c.kind, func(t *testing.T) {
			conformance.Run(t, conformance.Find(t, Kinds(new(textedit.Editor)), c.kind), conformance.Case{Name: c.name, Setup: setup})
		})
	}
}

func TestBadInput(t *testing.T) {
	for _, c := range []struct {
		kind, name, file string
		fields           fields
		words            string
	}{
		{"line", "x", "/f", fields{}, "text: is required"},
		{"line", "x", "/f", fields{"text": "a\nb"}, "must be one line"},
		{"line", "x", "/f", fields{"state": "absent"}, "needs text or match"},
		{"line", "x", "/f", fields{"text": "a", "match": "("}, "match: is not a regular expression"},
		{"line", "x", "/f", fields{"text": "a", "insert_after": "a", "insert_before": "b"}, "cannot be set together"},
		{"line", "x", "/f", fields{"text": "a", "validate": "true"}, "must hold {}"},
		{"block", "x\ny", "/f", fields{"text": "a"}, "must be one line"},
		{"block", "x", "/f", fields{"text": " # END tend: x"}, "own markers"},
		{"setting", "k", "/a.conf", fields{"value": 1}, "format: is required"},
		{"setting", "k", "/a.ini", fields{}, "value: is required"},
		{"setting", "k", "/a.ini", fields{"value": "1\nroot=1"}, "line end"},
		{"setting", "k", "/a.ini", fields{"value": []string{"a"}}, "only in JSON or YAML"},
		{"setting", "k", "/a.ini", fields{"value": " a"}, "white space"},
		{"setting", "k", "/a.ini", fields{"value": 1, "section": "a]\n[b"}, "section:"},
		{"setting", "a=b", "/a.ini", fields{"value": 1}, "key:"},
		{"setting", "#a", "/a.ini", fields{"value": 1}, "key:"},
		{"setting", "k", "/a.service", fields{"value": `a\`}, "backslash"},
		{"setting", "Match", "/sshd_config", fields{"value": "all"}, "key:"},
		{"setting", "k", "/sshd_config", fields{"value": 1, "section": "User a"}, "must be a heading"},
		{"setting", "k", "/login.defs", fields{"value": 1, "section": "a"}, "section:"},
		{"setting", "a..b", "/a.json", fields{"value": 1}, "empty name"},
		{"setting", "k", "/a.json", fields{"value": "\xff"}, "must be plain data"},
		{"hosts_entry", "a b", "/f", fields{"ip": "::1"}, "must be a host name"},
		{"hosts_entry", "a", "/f", fields{"ip": "192.0.2"}, "ip: must be"},
		{"hosts_entry", "a", "/f", fields{"ip": "fe80::1%a\nb"}, "ip: must be"},
		{"hosts_entry", "a", "/f", fields{"ip": "::1", "aliases": []string{"a\nb"}}, "aliases:"},
	} {
		c.fields["path"] = c.file
		expectError(t, conformance.Faults(t, conformance.Find(t, Kinds(new(textedit.Editor)), c.kind), c.name, c.fields), c.words)
	}
}
