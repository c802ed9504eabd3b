package modules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzAddress(f *testing.F) {
	f.Add("git+https://host:8443/org/repo.git//a/../b?ref=v1.2")
	f.Add("git+ssh://git@[::1]/repo/")
	f.Add("git+file:///srv/repo.git")
	f.Fuzz(func(t *testing.T, spec string) {
		address, err := Parse(spec)
		if err != nil {
			return
		}
		if again, err := Parse(address.String()); err != nil || again.Source != address.Source {
			t.Fatalf("%q is spelled %q, which reads as %+v: %v", spec, address.Source, again, err)
		}
		if !filepath.IsLocal(address.Path) || strings.HasPrefix(address.Ref, "-") {
			t.Fatalf("%q gives %+v", spec, address)
		}
	})
}

func FuzzLock(f *testing.F) {
	f.Add("version = 1\n[[module]]\nurl = 'https://host/a.git'\nref = 'v1'\ncommit = '" + strings.Repeat("a", 40) + "'\nhash = 'sha256:" + strings.Repeat("b", 64) + "'\n")
	path := filepath.Join(f.TempDir(), LockName)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		pins, err := readLock(path)
		if err != nil || len(pins) == 0 {
			return
		}
		if err := writeLock(path, pins); err != nil {
			t.Fatal(err)
		}
		if again, err := readLock(path); err != nil || !slices.Equal(again, pins) {
			t.Fatalf("%v came back as %v: %v", pins, again, err)
		}
	})
}
