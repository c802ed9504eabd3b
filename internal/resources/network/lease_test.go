package network

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"tend/resource"
)

func TestARenewalThatPanicsIsLoggedAndTriedAgain(t *testing.T) {
	var log strings.Builder
	due := &lease{allowance: allowance{lifetime: time.Hour}, log: slog.New(slog.NewTextHandler(&log, nil)), timer: time.NewTimer(time.Hour)}
	due.timer.Stop()
	withoutKernel := &leases{held: map[resource.ID]*lease{{}: due}}
	withoutKernel.tick(resource.ID{}, due)
	if isDue := due.timer.Stop(); !isDue || !strings.Contains(log.String(), "internal error in this kind") {
		t.Errorf("due again: %t, with the log %q", isDue, log.String())
	}
}
