// Package integration tests and measures the built binary, as a user runs it.
package integration

import (
	"runtime/debug"
	"slices"
	"testing"

	"tend/integration/internal/rig"
)

// binary is the tend under test.
var binary string

func TestMain(m *testing.M) { rig.Main(m, &binary, racing()) }

// racing reports whether the race detector is on. If so, it watches the binary too.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func environment(folder string) []string { return rig.Environment(binary, folder) }
