package puppet

import (
	"strings"
	"testing"
)

// A catalog is refused for a fault of its own, or gives a program that parses.
func FuzzImport(f *testing.F) {
	for _, resources := range []string{
		`{"type":"File","title":"/a","parameters":{"content":"${x}\n\"\"\"","mode":"0644","owner":0,"notify":"Service[s]"}},{"type":"Service","title":"s","parameters":{"ensure":"running","enable":true}}`,
		`{"type":"Exec","title":"e","parameters":{"command":["a","b"],"path":["/bin"],"unless":"c","environment":["A=1"],"timeout":1.5,"returns":[0,"2"],"require":["Package[p]"]}},{"type":"Package","title":"p","parameters":{"ensure":"1.0"}}`,
		`{"type":"User","title":"u","parameters":{"uid":"7","groups":["g"],"password":{"__ptype":"Sensitive","__pvalue":"x"}}},{"type":"Group","title":"g"},{"type":"Cron","title":"c","parameters":{"command":"x","minute":[1,"*/2"]}}`,
		`{"type":"Concat_file","title":"/c","parameters":{"tag":"t"}},{"type":"Concat_fragment","title":"f","parameters":{"target":"/c","order":"10","content":"x"}},{"type":"Host","title":"h","parameters":{"ip":"::1"}}`,
		`{"type":"File","title":"/b","file":"a.pp","line":3,"parameters":{"content":{"__ptype":"Binary","__pvalue":"/w=="}}},{"type":"Mount","title":"/m","parameters":{"device":"d","ensure":"mounted"}},{"type":"Other","title":"o","parameters":{"k":{"a":null}}}`,
	} {
		f.Add(`{"name":"n","resources":[{"type":"Class","title":"C"},` + resources + `],"edges":[{"source":"Class[C]","target":"File[/a]"}]}`)
	}
	options := Options{Kinds: testKinds(f), Modules: "/modules"}
	f.Fuzz(func(t *testing.T, catalog string) {
		result, err := Import(t.Context(), []byte(catalog), options)
		if err != nil && strings.Contains(err.Error(), "no valid program") {
			t.Fatal(err)
		}
		if err == nil && strings.ContainsAny(result.Source, "\x00\x1b\r") {
			t.Fatalf("the program has a control character: %q", result.Source)
		}
	})
}
