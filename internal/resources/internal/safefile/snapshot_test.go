package safefile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tend/resource"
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

func TestCopiesAreEncryptedAndComeBackWhole(t *testing.T) {
	for _, size := range []int{0, 1, 64 << 10, 3*chunkSize + 7} {
		d, state := tempDir(t), t.TempDir()
		env := &resource.Env{StateDir: state + "/kind", UndoDir: state + "/undo"}
		content := strings.Repeat("password", size/8+1)[:size]
		must(t, os.WriteFile(d.join("f"), []byte(content), 0o600))
		record, err := Capture(env, nil, func(s *Snapshot) error {
			return s.Entry(t.Context(), &Entry{Path: d.join("f"), Type: File, Content: Text("new")})
		})
		must(t, err)
		copies, _ := filepath.Glob(env.UndoDir + "/*")
		stored, err := os.ReadFile(copies[0])
		if must(t, err); strings.Contains(string(stored), "password") {
			t.Errorf("the copy of %d bytes is in the clear", size)
		}

		must(t, os.WriteFile(d.join("f"), []byte("new"), 0o600))
		stored[len(stored)-1]++
		must(t, os.WriteFile(copies[0], stored, 0o600))
		if _, err := Restore(t.Context(), env, d.join("f"), record); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("a damaged copy gave %v", err)
		}
		stored[len(stored)-1]--
		must(t, os.WriteFile(copies[0], stored, 0o600))
		plan, err := Restore(t.Context(), env, d.join("f"), record)
		converge(t, plan, err)
		if back, _ := os.ReadFile(d.join("f")); string(back) != content {
			t.Errorf("%d bytes came back as %d", size, len(back))
		}
	}
}
