package signin

import (
	"slices"
	"strings"
	"testing"
)

// A mapping grants only what it spells, to the group that it spells.
func FuzzMapping(f *testing.F) {
	f.Add("cn=ops,dc=example=viewer, approver:staging")
	f.Fuzz(func(t *testing.T, text string) {
		mappings, err := parseMappings("--role", []string{text})
		if err != nil {
			return
		}
		roles, _ := strings.CutPrefix(text, mappings[0].group+"=")
		var spelled []string
		for _, permit := range mappings[0].permits {
			spelled = append(spelled, strings.Join(slices.Concat([]string{string(permit.Role)}, permit.Environments), ":"))
		}
		if strings.Join(spelled, ",") != strings.Join(strings.Fields(roles), "") {
			t.Fatalf("%q gives %+v", text, mappings)
		}
	})
}
