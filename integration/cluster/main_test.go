// Package cluster tests and measures clusters of real tend processes.
package cluster

import (
	"os"
	"testing"

	"tend/integration/internal/rig"
)

// binary is the tend under test.
var binary string

// The race detector slows a voter enough to change what is tested, so it watches the binary only if TEND_TEST_RACE is set.
func TestMain(m *testing.M) { rig.Main(m, &binary, os.Getenv("TEND_TEST_RACE") != "") }
