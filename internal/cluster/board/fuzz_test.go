package board

import (
	"reflect"
	"testing"
)

func FuzzRow(f *testing.F) {
	f.Add("/exports/ web/a b", []byte("{\"lease\":7,\"revision\":9}\n{\"a\":\n1}"))
	f.Add("/exports/", []byte(`{"epoch":{"base":1},"revision":3}`))
	f.Fuzz(func(t *testing.T, key string, data []byte) {
		tables, again := map[string]*table{}, map[string]*table{}
		if decodeRow(tables, key, data) != nil {
			return
		}
		for prefix, read := range tables {
			for name, e := range read.entries {
				if name == "" {
					continue // That is the key of a head.
				}
				key, data, err := row{prefix: prefix, key: name, entry: e}.encode()
				if err == nil {
					err = decodeRow(again, string(key), data)
				}
				if err != nil || again[prefix] == nil {
					t.Fatalf("%q is lost: %v", name, err)
				}
				got := again[prefix].entries[name]
				if e.value = append([]byte{}, e.value...); !reflect.DeepEqual(got, e) {
					t.Fatalf("%+v comes back as %+v", e, got)
				}
			}
		}
	})
}
