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

func TestOnlyANewNoteIsOwedASync(t *testing.T) {
	l := Open(t.TempDir())
	defer l.Close()
	ctx := With(t.Context(), l)
	for _, step := range []struct {
		place string
		owed  int
	}{{"/etc", 1}, {"/etc", 0}, {"/srv", 1}} {
		Note(ctx, step.place)
		if owed := l.written - l.synced; owed != step.owed {
			t.Errorf("after %s, %d notes are unsynced, want %d", step.place, owed, step.owed)
		}
		Sync(ctx)
	}
}
