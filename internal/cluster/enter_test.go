package cluster

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAnUnfinishedFoundingDoesNotReplaceWhatWasSetAside(t *testing.T) {
	l := newLab(t)
	config := l.config("a")
	config.Init = true
	h := homeIn(config.StateDir)
	earlier := filepath.Join(h.aside(), "store of an earlier cluster")
	l.check(os.MkdirAll(earlier, 0o700))
	l.check(os.MkdirAll(filepath.Join(h.scratch(), "member", "wal.tmp"), 0o700))

	_, err := enter(l.ctx, config)
	l.check(err)
	_, err = os.Stat(earlier)
	l.check(err)
}
