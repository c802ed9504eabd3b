package state

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileIsNewerByItsOpeningAlone(t *testing.T) {
	for text, newer := range map[string]bool{
		`{"version": 2}`: true,
		`{"checksum": "of another sort", "version": 2, "pauses": 7}`: true,
		"{\"format\":2,\"seq\":1}\n{}\n":                             true,
		`{"version": 2, "cut sho`:                                    true,
		`{"version": 1, "format": 2}`:                                false,
		`{"format": "yaml", "inner": {"version": 2}}`:                false,
		`["version", 2]`:                                             false,
		``:                                                           false,
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "access.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		store, err := Open(dir, slog.New(slog.DiscardHandler))
		if err == nil {
			err = store.Close()
		}
		left, _ := os.ReadDir(dir)
		if refused := err != nil && strings.Contains(err.Error(), "use a newer tend") && len(left) == 1; refused != newer {
			t.Errorf("%s gives %v, and leaves %v", text, err, left)
		}
	}
}
