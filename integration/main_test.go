// Package integration tests and measures the built binary, as a user runs it.
package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
)

// binary is the tend under test.
var binary string

func TestMain(m *testing.M) {
	if err := runAll(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAll(m *testing.M) error {
	folder, err := os.MkdirTemp("", "tend-bin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	// Some tests run the binary as another user.
	if err := os.Chmod(folder, 0o755); err != nil {
		return err
	}
	binary = filepath.Join(folder, "tend")
	build := exec.Command("go", "build", "-o", binary, "tend")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if racing() {
		build = exec.Command("go", "build", "-race", "-o", binary, "tend")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building tend: %w\n%s", err, output)
	}
	if status := m.Run(); status != 0 {
		return fmt.Errorf("tests ended with status %d", status)
	}
	return nil
}

// racing reports whether the race detector is on. If so, it watches the binary too.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// environment keeps a tend inside folder, and away from this machine's config file.
func environment(folder string) []string {
	return []string{
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
		"TEND_STATE_DIR=" + filepath.Join(folder, "state"),
		"TEND_CONFIG=" + os.DevNull,
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
}
