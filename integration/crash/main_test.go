// Package crash kills the built binary in the middle of its work, and checks what it leaves and how it recovers.
package crash

import (
	"flag"
	"testing"

	"tend/integration/internal/rig"
)

var (
	kills = flag.Int("crash.kills", 50, "the least number of kills, over all the tests")
	power = flag.Bool("crash.power", false, "each kill also cuts the power of the disk")
	seed  = flag.Uint64("crash.seed", 1, "draws the programs and the moments")
)

// tend is the binary under test.
var tend string

func TestMain(m *testing.M) { rig.Main(m, &tend, false) }
