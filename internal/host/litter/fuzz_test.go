package litter

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func FuzzAPlaceOutlastsAnyLedgerBeforeIt(f *testing.F) {
	f.Add(heading+"\n\"/etc\"\n\"/cut sho", "srv/a \"b\"\n\xff")
	f.Add("\x00\x00\n\"relative\"", "")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, before, name string) {
		if err := os.WriteFile(filepath.Join(dir, ledgerName), []byte(before), 0o600); err != nil {
			t.Fatal(err)
		}
		first := Open(dir)
		first.note("/" + name)
		first.Close()
		next := Open(dir)
		defer next.Close()
		if want := slices.Concat(first.earlier, []string{"/" + name}); !slices.Equal(next.earlier, want) {
			t.Fatalf("got %q, want %q", next.earlier, want)
		}
	})
}
