package service

import (
	"strings"
	"testing"
)

func FuzzUnitName(f *testing.F) {
	f.Add(`getty@a\x2db.socket`)
	f.Add("nginx")
	f.Fuzz(func(t *testing.T, declared string) {
		name := nameOf(declared)
		if name.validate() != nil {
			return
		}
		if nameOf(string(name)) != name || !name.object().IsValid() || strings.ContainsAny(strings.Join(name.files(), ""), "/\n\x00") {
			t.Fatalf("%q is the unit %q, at %s, with the files %q", declared, name, name.object(), name.files())
		}
	})
}
