package safefile

import (
	"os"
	"strings"
	"testing"

	"tend/engine/resource"
)

func TestRestoreReadsVersionOne(t *testing.T) {
	d := tempDir(t)
	must(t, os.MkdirAll(d.join("made"), 0o755))
	must(t, os.WriteFile(d.join("made/f\xff"), nil, 0o600))
	record := strings.ReplaceAll(`{"version":1,"entries":{
		"ROOT/made":{"type":"absent","parent":true},
		"ROOT/made/f\\xff":{"type":"absent"}}}`, "ROOT", d.path)
	plan, err := Restore(t.Context(), &resource.Env{}, d.join("made/f\xff"), resource.Prior(record))
	converge(t, plan, err)
	expectNames(t, d)
}

func TestRestoreRefusesWhatItCannotRead(t *testing.T) {
	for record, why := range map[string]string{
		`{"version":2,"entries":7}`:          "version 2",
		`{"entries":{}}`:                     "damaged",
		`{"version":1,"entries":{"/":null}}`: "damaged",
	} {
		if _, err := Restore(t.Context(), &resource.Env{}, "/", resource.Prior(record)); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s gave %v, want %q", record, err, why)
		}
	}
}
