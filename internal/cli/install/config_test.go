package install

import (
	"strings"
	"testing"
)

func TestSettingsAreAddedToAConfigFile(t *testing.T) {
	listen, role := Setting{Key: "listen", Value: ":7400"}, Setting{Table: "label", Key: "role", Value: "web"}
	for name, c := range map[string]struct {
		old, want       string
		wanted          []Setting
		overwrite, anew bool
	}{
		"a new file": {wanted: []Setting{listen, role}, want: "listen = ':7400'\n\n[label]\nrole = 'web'\n"},
		"comments stay": {
			old: "# Ours.\n[label] # these\nzone = \"a\"\n[var]\nx = 1", wanted: []Setting{listen, role},
			want: "listen = ':7400'\n# Ours.\n[label] # these\nrole = 'web'\nzone = \"a\"\n[var]\nx = 1",
		},
		"other spellings count": {
			old: "join_file = 'f'\njobs = 4\n[splunk]\nurl = 'u'\n", want: "join_file = 'f'\njobs = 4\n[splunk]\nurl = 'u'\n",
			wanted: []Setting{{Key: "join-file", Value: "f"}, {Key: "jobs", Value: "4"}, {Key: "splunk-url", Value: "u"}},
		},
		"a default yields": {old: "listen = 'x'", wanted: []Setting{{Key: "listen", Value: "y", IsDefault: true}}, want: "listen = 'x'"},
		"text stays text":  {wanted: []Setting{{Table: "var", Key: "a.b", Value: "'\n[x]"}}, want: "\n[var]\n'a.b' = \"'\\n[x]\"\n"},
		"an inline table":  {old: "label = {zone = 'a'}", wanted: []Setting{role}, want: "[label]\nrole = 'web'\nzone = 'a'\n", anew: true},
		"overwriting":      {old: "listen = 'x'\njobs = 4", wanted: []Setting{listen}, overwrite: true, want: "jobs = 4\nlisten = ':7400'\n", anew: true},
	} {
		got, anew, err := withSettings([]byte(c.old), c.wanted, c.overwrite)
		if string(got) != c.want || anew != c.anew || err != nil {
			t.Errorf("%s: got %q, %v, %v; want %q", name, got, anew, err, c.want)
		}
		if again, _, err := withSettings(got, c.wanted, false); string(again) != string(got) || err != nil {
			t.Errorf("%s: a second time gave %q, %v", name, again, err)
		}
	}
}

func TestAConfigFileIsNotOverwrittenUnasked(t *testing.T) {
	wanted := []Setting{{Table: "var", Key: "key", Value: "hunter2"}}
	for old, want := range map[string]string{"var.key = 'hunter1'": "var.key; to replace it", "var = ['a=b']": "not a table", "= 1": ConfigPath} {
		if _, _, err := withSettings([]byte(old), wanted, false); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v, want %q", old, err, want)
		}
	}
}
