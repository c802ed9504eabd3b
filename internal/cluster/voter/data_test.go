package voter

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFIFOAmongAMembersFilesIsDamage(t *testing.T) {
	for _, name := range []string{"member/wal/0000000000000000-0000000000000000.wal", "member/snap/db"} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), syscall.Mkfifo(path, 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := checkData(dir); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%s: got %v", name, err)
		}
	}
}
