package testns

import (
	"os"
	"testing"
)

func TestMountGivesANamespace(t *testing.T) {
	own, err := os.Readlink("/proc/self/ns/mnt")
	if err != nil {
		t.Skip(err)
	}
	const outer = "TESTNS_OUTER"
	if !inside(t) {
		t.Setenv(outer, own)
	}
	if Mount(t) && (own == os.Getenv(outer) || os.Geteuid() != 0) {
		t.Errorf("still in %s, as user %d", own, os.Geteuid())
	}
}

func TestUnprivilegedIsNotRoot(t *testing.T) {
	if Unprivileged(t) && os.Geteuid() == 0 {
		t.Error("still root")
	}
}
