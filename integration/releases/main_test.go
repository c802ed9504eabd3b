// Package releases opens what each earlier release has left in testdata: programs, state folders and a backup.
package releases

import (
	"os"
	"path/filepath"
	"testing"

	"tend/integration/internal/rig"
)

// binaryVariable names a tend to use in place of a fresh build. That is how a test in its own namespaces gets it.
const binaryVariable = "TEND_TEST_BINARY"

var binary string

func TestMain(m *testing.M) {
	if binary = os.Getenv(binaryVariable); binary != "" {
		os.Exit(m.Run())
	}
	rig.Main(m, &binary, false)
}

// forEachRelease gives a test the absolute path of each release's fixtures.
func forEachRelease(t *testing.T, test func(t *testing.T, fixtures string)) {
	t.Parallel()
	folders, _ := filepath.Glob("testdata/*")
	if len(folders) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			fixtures, err := filepath.Abs(folder)
			check(t, err)
			test(t, fixtures)
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
