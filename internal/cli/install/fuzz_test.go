package install

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

func FuzzConfigSettles(f *testing.F) {
	f.Add([]byte("# ours\nstate_dir = '/a'\n[label] # why\nb = 1\n[splunk]\nurl = 'x'"), "label", "role", "web", false)
	f.Add([]byte("label = {a = 'b'}\r\nlisten = 1\r\n"), "", "listen", ":7400", true)
	f.Fuzz(func(t *testing.T, file []byte, table, key, value string, overwrite bool) {
		if !utf8.ValidString(table + " " + key + " " + value) {
			return // A setting comes through JSON.
		}
		wanted := []Setting{{Table: table, Key: key, Value: value}}
		after, _, err := withSettings(file, wanted, overwrite)
		if err != nil {
			return
		}
		if again, anew, err := withSettings(after, wanted, false); err != nil || anew || !bytes.Equal(again, after) {
			t.Fatalf("%q became %q, and then %q: %v", file, after, again, err)
		}
	})
}
