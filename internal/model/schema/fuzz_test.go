package schema

import "testing"

func FuzzParseType(f *testing.F) {
	f.Add("map[str, {a: list[command], b: str or int}]")
	f.Add("str or int or list[str or int]")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseType(text)
		if err != nil || len(text) > 2000 {
			return
		}
		if again, err := ParseType(SpellType(parsed)); err != nil || SpellType(again) != SpellType(parsed) {
			t.Fatalf("%q is spelled %q, which reads otherwise: %v", text, SpellType(parsed), err)
		}
	})
}
