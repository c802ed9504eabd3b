package command

import (
	"os"
	"path/filepath"
	"testing"
)

func FuzzNoNameOfAProcessShiftsItsStat(f *testing.F) {
	f.Add("a) Z 1 1 (b\n")
	path := filepath.Join(f.TempDir(), "stat")
	f.Fuzz(func(t *testing.T, name string) {
		if err := os.WriteFile(path, []byte("7 ("+name+") S 1 42 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 999 0\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if s := readStat(path); s == nil || s.isZombie() || s[groupField] != "42" || s[startField] != "999" {
			t.Fatalf("got %q", s)
		}
	})
}
