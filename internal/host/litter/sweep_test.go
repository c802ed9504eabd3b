package litter

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"tend/internal/host/durable"
)

func TestASweepThatIsLateSparesATemporaryFolder(t *testing.T) {
	for _, isLate := range []bool{false, true} {
		place := filepath.Join(t.TempDir(), durable.TempName("checkout"))
		if err := os.Mkdir(place, 0o700); err != nil {
			t.Fatal(err)
		}
		var late atomic.Bool
		late.Store(isLate)
		if err := sweepPlace(place, &late); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(place); (err == nil) != isLate {
			t.Errorf("late %t: looking for the folder gives %v", isLate, err)
		}
	}
}
