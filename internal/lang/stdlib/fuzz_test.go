package stdlib

import (
	"slices"
	"strings"
	"testing"
	"time"

	"tend/internal/model/value"
)

func FuzzConversions(f *testing.F) {
	for _, text := range []string{"1d12h", "-1.5d", "1.5KiB", "2 MB", "10.0.0.5/24", "fd00::1", "::ffff:1.2.3.4/100", "2030-01-31 22:00", "%-5.2f%%%s", "aGk="} {
		f.Add(text)
	}
	b := &bench{modules: Modules(), now: time.Unix(1e9, 0)}
	f.Fuzz(func(t *testing.T, text string) {
		b.t = t
		given := value.Str(text)
		for _, name := range []string{"str.to_duration", "str.to_bytes", "str.to_float", "str.to_int", "str.to_bool", "cidr.network", "cidr.broadcast"} {
			if v, err := b.call(name, given); err == nil {
				spelled, _ := v.Text()
				if again, err := b.call(name, value.Str(spelled)); err != nil || !value.Identical(v, again) {
					t.Errorf("%s(%q) is %s, which reads as %s: %v", name, text, v, again, err)
				}
			}
		}
		if at, err := b.call("time.parse", given); err == nil {
			if spelled, err := b.call("time.format", at); err == nil {
				if again, err := b.call("time.parse", spelled); err != nil || again.Int() != at.Int() {
					t.Errorf("%q is %s, which reads as %s: %v", text, spelled, again, err)
				}
			}
		}
		// Go's fmt writes its complaints into the result.
		if v, err := b.call("str.format", given, value.Int(7), value.Str("a")); err == nil && strings.Contains(v.Str(), "%!") && !strings.Contains(text, "!") {
			t.Errorf("the format %q gives %s", text, v)
		}
	})
}

func FuzzMatchesAgreeWithGo(f *testing.F) {
	f.Add(`(?m)^(a*)\b|é$`, "aa é\na")
	f.Add(`(?i)(?P<n>x)?\B`, "xX\xffx")
	f.Fuzz(func(t *testing.T, expression, text string) {
		re, err := compilePattern(expression)
		if err != nil {
			return
		}
		got, err := re.matches(&bench{}, text)
		if want := re.FindAllStringSubmatchIndex(text, -1); err == nil && !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %v, and Go gives %v", got, want)
		}
	})
}
