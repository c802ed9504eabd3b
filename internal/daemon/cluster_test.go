package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheEmptyProgramGoesIntoNoExposedFolder(t *testing.T) {
	exposed := t.TempDir()
	if err := os.Chmod(exposed, 0o777); err != nil {
		t.Fatal(err)
	}
	if err := writeEmptyProgram(filepath.Join(exposed, "state")); err == nil || !strings.Contains(err.Error(), "any user can change or replace") {
		t.Errorf("got %v", err)
	}
	if made, _ := os.ReadDir(exposed); len(made) > 0 {
		t.Errorf("it has made %v", made)
	}
}
