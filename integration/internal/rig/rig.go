// Package rig is what the black-box tests share: the built binary, and ways to wait for it.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Patience is how long a test waits for a condition before it gives up.
const Patience = 60 * time.Second

// Main builds tend, puts its path in binary, and runs the tests. race has the race detector watch it.
func Main(m *testing.M, binary *string, race bool) {
	if err := buildAndRun(m, binary, race); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M, binary *string, race bool) error {
	folder, err := os.MkdirTemp("", "tend-bin-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	// Some tests run the binary as another user.
	if err := os.Chmod(folder, 0o755); err != nil {
		return err
	}
	*binary = filepath.Join(folder, "tend")
	build := exec.Command("go", "build", "-o", *binary, "tend")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if race {
		build = exec.Command("go", "build", "-race", "-o", *binary, "tend")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building tend: %w\n%s", err, output)
	}
	if status := m.Run(); status != 0 {
		return fmt.Errorf("tests ended with status %d", status)
	}
	return nil
}

// Environment keeps a tend inside folder, and away from this machine's config file.
func Environment(binary, folder string) []string {
	return []string{
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
		"TEND_STATE_DIR=" + filepath.Join(folder, "state"),
		"TEND_CONFIG=" + os.DevNull,
		"GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}
}

// WaitFor polls until check gives no error, and gives its last one if Patience runs out.
func WaitFor(check func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
