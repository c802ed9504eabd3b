package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// ProcessorTime adds up the scheduler's count for each thread, which is finer than the clock ticks in stat.
func ProcessorTime(tb testing.TB, pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, path := range threads {
		var spent int64
		if text, err := os.ReadFile(path); err == nil {
			_, _ = fmt.Sscan(string(text), &spent)
		}
		total += time.Duration(spent)
	}
	if total == 0 {
		tb.Fatal("the kernel does not tell the daemon's processor time")
	}
	return total
}

// MemoryMB gives a field of a process's status, such as VmRSS.
func MemoryMB(tb testing.TB, pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kilobytes float64
	if _, err := fmt.Sscan(rest, &kilobytes); err != nil {
		tb.Fatalf("reading %s: %v", field, err)
	}
	return kilobytes / 1024
}
