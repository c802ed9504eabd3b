package safefile

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSymbolicModesAgreeWithChmod(t *testing.T) {
	if _, err := exec.LookPath("chmod"); err != nil {
		t.Skip("needs chmod")
	}
	file := filepath.Join(t.TempDir(), "f")
	must(t, os.WriteFile(file, nil, 0o600))
	random := rand.New(rand.NewPCG(1, 2))
	for _, text := range []string{"u=rw,g=r,o=", "a+x", "go-w", "u+s", "g=u", "a=rX", "ug+rw-x", "o+t", "u=rwx,go=", "a-rwx,u+r", "g+s,o-r"} {
		mode, err := ParseMode(text)
		must(t, err)
		for range 4 {
			start := random.Uint32N(0o1000)
			must(t, unix.Chmod(file, start))
			must(t, exec.CommandContext(t.Context(), "chmod", text, file).Run())
			want, err := statAt(unix.AT_FDCWD, file)
			must(t, err)
			if got := mode.apply(start, File); got != want.mode {
				t.Errorf("%s on %04o gives %04o, but chmod gives %04o", text, start, got, want.mode)
			}
		}
	}
}

func TestModesSettle(t *testing.T) {
	for _, text := range []string{"u=g,g=o", "g+X,u+x", "o=g,g=u,u-w", "+x", "=r"} {
		mode, err := ParseMode(text)
		must(t, err)
		for start := range uint32(allBits + 1) {
			if once := mode.apply(start, File); mode.apply(once, File) != once {
				t.Fatalf("%s on %04o does not settle", text, start)
			}
		}
	}
}

func TestBadModes(t *testing.T) {
	for _, text := range []string{"0648", "17777", "64", "rw", "u", "u=rw,", "u=z", "x+r", "u=gw", "0644 ", "-rw-r--r-q", "é+r"} {
		if _, err := ParseMode(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
