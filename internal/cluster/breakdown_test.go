package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"tend/internal/cluster/voter"
	"tend/internal/testkit/scarcity"
	"tend/internal/testkit/testns"
)

func TestAVoterRestsLongerEachTimeUnlessItOnlyNeedsRoom(t *testing.T) {
	if !testns.Mount(t) {
		return
	}
	disk := scarcity.Disk(t, t.TempDir(), "size=1m")
	scarcity.Fill(t, disk)
	full := fmt.Errorf("%w: %w", voter.ErrDamaged, os.WriteFile(filepath.Join(disk, "db"), []byte("x"), 0o600))
	var b breakdowns
	breakDown := func(dir string, cause error, served, rest time.Duration) {
		t.Helper()
		scarcity.Resize(t, disk, "1g")
		if err := b.reclaim(dir); err != nil {
			t.Fatal(err)
		}
		scarcity.Resize(t, disk, "1m")
		if b.note(cause, served); b.rest(dossier{}) != rest {
			t.Fatalf("after %q it rests for %s, not %s", cause, b.rest(dossier{}), rest)
		}
	}
	for range mostRefills {
		breakDown(disk, full, 0, 5*time.Second)
		if err := b.reclaim(disk); !errors.Is(err, voter.ErrNoRoom) {
			t.Fatalf("a start with no room is met with %v", err)
		}
	}
	breakDown(disk, full, 0, 10*time.Second)
	breakDown(disk, voter.ErrDamaged, 2*time.Hour, 5*time.Second)
	breakDown(disk, voter.ErrDamaged, 0, 10*time.Second)
	breakDown(disk, voter.ErrDamaged, 0, 20*time.Second)
	breakDown(disk, full, 0, 5*time.Second)
	// Under another raft ID it is another member.
	breakDown(t.TempDir(), voter.ErrDamaged, 0, 5*time.Second)
}
