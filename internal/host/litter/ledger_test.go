package litter

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAPlaceOutlastsTheZerosThatAPowerCutLeavesAfterIt(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ledgerName), []byte(heading+"\n\"/etc\"\n\"/srv\"\x00\x00\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	l := Open(dir)
	defer l.Close()
	if want := []string{"/etc", "/srv"}; !slices.Equal(l.earlier, want) {
		t.Errorf("got %q, want %q", l.earlier, want)
	}
}
