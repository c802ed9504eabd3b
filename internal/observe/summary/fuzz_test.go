package summary

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"version":1,"life":"a","started":"2024-01-01T00:00:00+01:00","standing":"compliant","trouble":"a\nb","counts":{"kept":1},"repairs":2}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		if _, err := json.Marshal(s); err != nil || strings.Contains(s.Revision+s.Trouble+s.Detail, "\n") {
			t.Fatalf("it accepts %+v: %v", s, err)
		}
	})
}
