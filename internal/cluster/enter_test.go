package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"tend/internal/cluster/registry"
	"tend/internal/model/fleet"
)

func TestNoClusterIsFoundedWhileTheClockIsUnset(t *testing.T) {
	config := newLab(t).config("a")
	config.Init = true
	// A bubble's clock starts in the year 2000.
	synctest.Test(t, func(t *testing.T) {
		if _, err := enter(t.Context(), config); err == nil || !strings.Contains(err.Error(), "the clock reads 2000-01-01") {
			t.Errorf("the founding ended with %v", err)
		}
	})
}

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

func TestNoCAIsReplacedWhileTheClockIsUnset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if err := registry.New(nil).Rotate(t.Context(), fleet.RotationTerms{}); err == nil || !strings.Contains(err.Error(), "the clock reads 2000-01-01") {
			t.Errorf("the rotation began with %v", err)
		}
	})
}
